// On each backend, prefill and decode give the same bits for the same query and key, from a cache that the
// same backend's store_keys wrote. Only what the kernels wrote is compared here.
#include "engine/generator.hpp"
#include "engine/trial.hpp"
#include "samebits/reference_parts.hpp"
#include "support/known_case.hpp"

namespace samebits::tests {
namespace {

using reference::LogitsRow;

constexpr int kCases = 60;

Argument& argument(Case& call, std::string_view name) {
  return *std::ranges::find(call.tensors, name, &Argument::name);
}

class PrefillAndDecode : public testing::TestWithParam<std::tuple<Backend, std::string_view>> {
 protected:
  void SetUp() override {
    if (const std::string reason = why_unavailable(std::get<Backend>(GetParam())); !reason.empty())
      GTEST_SKIP() << reason;
  }

  // What the backend left in an output.
  Bytes run(const Case& call, std::string_view output) {
    const Solved solved(call);
    const Target& target = suite().target(*call.subject, name_of(std::get<Backend>(GetParam())));
    const Outcome outcome = tester_.run(solved, target, kDefaultTimeout);
    if (outcome.verdict == Verdict::kSkipped || tester_.results() == nullptr)
      throw std::runtime_error(fmt::format("{}: {}", call.subject->name(), outcome.detail));
    return (*tester_.results())[call.find(output) - call.tensors.data()];
  }

  // Every token of the decode's cache, from generated keys.
  Bytes stored_cache(const Recipe& decode, int index) {
    const Limits limits(suite().op("store_keys"),
                        "bad_indices=0 duplicates=none consecutive=0 far=none property=agreement");
    Recipe store = Generator(limits)(2, index);
    for (const char* knob : {"pages", "page_size", "cache_form"}) store[knob] = decode[knob];
    store["tokens"] = decode["pages"] * decode["page_size"];
    return run(expand(store), "cache");
  }

  Blackbox blackbox_;
  Tester tester_{blackbox_};
};

// The same rows, over the requests' tokens laid end to end.
Case as_prefill(const Case& decode) {
  const auto args = decode.args<PagedMqaLogitsArgs>();
  const int64_t rows = args.logits.shape[0], width = args.logits.shape[1], tokens = args.q.shape[0] * width;
  Codes keys(tokens * SAMEBITS_HEAD_DIM);
  Floats scales(tokens);
  Int64s starts, lengths;
  for (int64_t r = 0; r < rows; r++) {
    const LogitsRow row(args, r);
    starts.push_back(r / row.next_n * width);
    lengths.push_back(row.length);
    for (int64_t t = 0; t < row.length; t++) {
      std::memcpy(&keys[(starts[r] + t) * SAMEBITS_HEAD_DIM], row.token(t).key, SAMEBITS_HEAD_DIM);
      scales[starts[r] + t] = row.token(t).scale;
    }
  }
  KnownCase prefill("mqa_logits");
  return prefill
      .tensor("q", SAMEBITS_E4M3, {rows, args.weights.shape[1], SAMEBITS_HEAD_DIM}, decode.find("q")->values)
      .tensor("keys", {tokens, SAMEBITS_HEAD_DIM}, keys)
      .vector("scales", scales)
      .tensor("weights", SAMEBITS_FLOAT32, {rows, args.weights.shape[1]}, decode.find("weights")->values)
      .vector("starts", starts)
      .vector("lengths", lengths)
      .tensor("logits", args.logits.dtype, {rows, tokens}, Codes(rows * tokens * bytes_of(args.logits.dtype)))
      .scalar("arithmetic", args.arithmetic)
      .call;
}

TEST_P(PrefillAndDecode, GiveTheSameBits) {
  const Generator generator{Limits(suite().op("paged_mqa_logits"),
                                   fmt::format("arithmetic={} requests=1..4 width=1..600 pages=1..12 "
                                               "page_size=..256 bad_indices=0 far=none property=agreement",
                                               std::get<std::string_view>(GetParam())))};
  int64_t compared = 0;
  for (int index = 0; index < kCases; index++) {
    const Recipe recipe = generator(1, index);
    SCOPED_TRACE(recipe.text());
    Case decode = expand(recipe);
    argument(decode, "cache").values = stored_cache(recipe, index);
    const Bytes decoded = run(decode, "logits"), prefilled = run(as_prefill(decode), "logits");

    const auto args = decode.args<PagedMqaLogitsArgs>();
    const int64_t size = bytes_of(args.logits.dtype), row_bytes = args.logits.shape[1] * size;
    for (int64_t r = 0; r < args.logits.shape[0]; r++) {
      const LogitsRow row(args, r);
      ASSERT_EQ(
          std::memcmp(&decoded[r * row_bytes], &prefilled[(r * args.q.shape[0] + r / row.next_n) * row_bytes],
                      row.length * size),
          0)
          << "row " << r;
      compared += row.length;
    }
  }
  EXPECT_GT(compared, 5000);
}

std::vector<PrefillAndDecode::ParamType> every_arithmetic_of_every_backend() {
  std::vector<PrefillAndDecode::ParamType> all = {{SAMEBITS_CUDA_SM90, "hopper"}};
  for (const Backend backend : kBackends) all.emplace_back(backend, "portable");
  return all;
}

INSTANTIATE_TEST_SUITE_P(On, PrefillAndDecode, testing::ValuesIn(every_arithmetic_of_every_backend()),
                         [](const auto& one) {
                           return fmt::format("{}_{}", name_of(std::get<0>(one.param)),
                                              std::get<1>(one.param));
                         });

}  // namespace
}  // namespace samebits::tests
