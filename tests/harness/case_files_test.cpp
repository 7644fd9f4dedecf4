// Case files as users write them, and as they get damaged.
#include "engine/case_file.hpp"
#include "engine/safetensors.hpp"
#include "support/command.hpp"

namespace samebits::tests {
namespace {

struct Entry {
  std::string name;
  DType dtype;
  Shape shape;
  Bytes bytes;

  template <class T>
  Entry(std::string key, Shape extents, const std::vector<T>& values)
      : name(std::move(key)),
        dtype(dtype_of<T>()),
        shape(std::move(extents)),
        bytes(std::as_bytes(std::span(values))) {}
};

const Entry kScores("scores", {1, 4}, Floats{1, 4, 2, 3});
const Metadata kTopTwo = {{"op", "topk"}, {"k", "2"}};

Metadata with(Metadata metadata, const std::string& key, const std::string& value) {
  metadata[key] = value;
  return metadata;
}

class CaseFiles : public InFolder {
 protected:
  void save(const Metadata& metadata, const std::vector<Entry>& entries) const {
    std::vector<std::pair<StoredTensor, std::span<const std::byte>>> tensors;
    tensors.reserve(entries.size());
    for (const Entry& entry : entries)
      tensors.push_back({{entry.name, entry.dtype, entry.shape}, entry.bytes});
    write_safetensors(path("case"), metadata, tensors);
  }
  void save_header(const std::string& header, const std::string& data = "") const {
    const uint64_t size = header.size();
    write("case", std::string(reinterpret_cast<const char*>(&size), sizeof size) + header + data);
  }
  void save_knobs(const std::string& knobs, const std::string& op = "topk") const {
    write("case", fmt::format(R"({{"samebits_recipe": 1, "op": "{}", "knobs": {{{}}}}})", op, knobs));
  }

  template <class T>
  std::vector<T> result(const std::string& name, size_t count) const {
    std::vector<T> values(count);
    SafetensorsReader(path("out")).read(name, std::as_writable_bytes(std::span(values)));
    return values;
  }

  Finished replay(const std::string& more = "") const {
    return shell("samebits replay case --out out " + more);
  }

  // Under a cap on memory.
  void expect_refused(const std::string& cause) const {
    expect_refusal("ulimit -v 500000; samebits replay case --out out", cause);
  }
};

TEST_F(CaseFiles, MissingOutputsAreAllocatedAndWritten) {
  save(with(with(kTopTwo, "page_size", " 2"), "format", "pt"),
       {kScores, {"page_table", {1, 2}, Int32s{7, 9}}});
  const Finished replayed = replay();
  ASSERT_EQ(replayed.status, 0) << replayed.err;
  EXPECT_EQ(replayed.err, "");
  EXPECT_EQ(result<int32_t>("indices", 2), (Int32s{1, 3}));
  EXPECT_EQ(result<float>("values", 2), (Floats{4, 3}));
  EXPECT_EQ(result<int32_t>("slots", 2), (Int32s{15, 19}));
}

TEST_F(CaseFiles, AnExpectedTensorIsCompared) {
  save(kTopTwo, {kScores, {"expected.indices", {1, 2}, Int32s{1, 3}}});
  EXPECT_EQ(replay().status, 0);
  save(kTopTwo, {kScores, {"expected.indices", {1, 2}, Int32s{1, 2}}});
  const Finished replayed = replay();
  EXPECT_EQ(replayed.status, 1);
  EXPECT_THAT(replayed.out, ContainsRegex("expected.indices.*expected 0x00000002 .2., got 0x00000003 .3."));
}

TEST_F(CaseFiles, ASuppliedAnswerDoesNotHideAKernelThatNeverWrites) {
  save(kTopTwo, {kScores, {"indices", {1, 2}, Int32s{1, 3}}, {"values", {1, 2}, Floats{4, 3}}});
  EXPECT_EQ(replay("--kernel \"$MUTANTS\" --backend never_writes").status, 1);
}

TEST_F(CaseFiles, AllocatedLogitsHaveTheirTailFilledAndSuppliedOnesKeepIt) {
  std::vector<Entry> entries = {{"q", {1, 1, 128}, Codes(128)},
                                {"cache", {1, 264}, Codes(264)},
                                {"weights", {1, 1}, Floats{1}},
                                {"lengths", {1}, Int32s{1}},
                                {"page_table", {1, 1}, Int32s{0}}};
  const Metadata metadata = {{"op", "paged_mqa_logits"}, {"page_size", "2"}, {"fill_tail", "False"}};
  constexpr float kMinusInfinity = -std::numeric_limits<float>::infinity();
  const auto logits_with = [&](const std::string& fill_tail) {
    save(with(metadata, "fill_tail", fill_tail), entries);
    EXPECT_EQ(replay().status, 0);
    return result<float>("logits", 2);
  };
  EXPECT_EQ(logits_with("False"), (Floats{0, kMinusInfinity}));
  entries.emplace_back("logits", Shape{1, 2}, Floats{5, 6});
  EXPECT_EQ(logits_with("0"), (Floats{0, 6}));
  EXPECT_EQ(logits_with("TRUE"), (Floats{0, kMinusInfinity}));
}

TEST_F(CaseFiles, ALayoutIsRebuilt) {
  const Entry scores("scores", {2, 2}, Floats{1, 2, 4, 3});
  save(with(kTopTwo, "layout.scores", R"({"strides": [3, 1], "misalignment": 4})"), {scores});
  EXPECT_EQ(replay().status, 0);
  EXPECT_EQ(replay("--kernel \"$MUTANTS\" --backend width_used_as_stride").status, 1);
}

TEST_F(CaseFiles, UnknownMetadataIsPointedOut) {
  save(with(kTopTwo, "tie", "highest"), {kScores});
  EXPECT_THAT(replay().err, HasSubstr("\"tie\" is no argument of topk"));
}

TEST_F(CaseFiles, AKernelIsNotAccusedOverACaseThatItDoesNotSupport) {
  save({{"op", "translate_slots"}}, {{"mapping", {1}, Int64s{5}}, {"locations", {1}, Int64s{0}}});
  const Finished replayed = replay("--kernel '" + built("lib/translate.so") + "'");
  EXPECT_EQ(replayed.status, 3);
  EXPECT_THAT(replayed.out, HasSubstr("it does not support mapping.dtype=int64"));

  const auto skip_reason = [&](const std::string& supports) {
    return shell("SUPPORTS=" + supports + " samebits replay case --kernel '" + built("lib/misdeclared.so") +
                 "'")
        .out;
  };
  save(with(kTopTwo, "layout.scores", R"({"strides": [3, 1], "misalignment": 4})"),
       {{"scores", {2, 2}, Floats(4)}});
  EXPECT_THAT(skip_reason("alignment=16"), HasSubstr("the alignment of scores"));
  EXPECT_THAT(skip_reason("scores.pitch=8"), HasSubstr("the strides of scores"));
  EXPECT_THAT(skip_reason("scores.gap=0"), HasSubstr("the strides of scores"));
  EXPECT_THAT(skip_reason("width=3.."), HasSubstr("width=2"));
  EXPECT_THAT(skip_reason("lengths=per_row"), HasSubstr("lengths=none"));
  EXPECT_THAT(skip_reason("alignment=4"), HasSubstr("the kernel declined"));
}

TEST_F(CaseFiles, OnlyAKernelAtFaultCostsANewWorker) {
  const auto workers = [&](const std::string& more) {
    write("launch", "echo >>starts; exec \"$@\"");
    write("starts", "");
    EXPECT_EQ(shell("SAMEBITS_LAUNCHER='sh launch' samebits replay case " + more).status, 1);
    return read("starts").size();
  };
  save(kTopTwo, {kScores, {"expected.indices", {1, 2}, Int32s{1, 2}}});
  EXPECT_EQ(workers(""), 1);
  EXPECT_EQ(workers("--kernel \"$MUTANTS\" --backend never_writes --backend topk_plain"), 2);
}

TEST_F(CaseFiles, AnOutlineHasOnlyTheValuesThatAreShown) {
  const auto expect_outline = [&] {
    const Case outline = read_case_file(path("case"), suite(), Contents::kOutline).call;
    EXPECT_TRUE(outline.find("scores")->values.empty());
    EXPECT_THAT(outline.describe(), HasSubstr("lengths: int32 [1] = [4]"));
  };
  save(kTopTwo, {kScores, {"lengths", {1}, Int32s{4}}});
  expect_outline();
  save_knobs(R"("width": 4, "lengths": "per_row")");
  expect_outline();
}

TEST_F(CaseFiles, TheCaseFileIsNeverOverwritten) {
  save(kTopTwo, {kScores});
  expect_refusal("samebits replay case --out ./case", "would destroy the case file");
}

TEST_F(CaseFiles, AWrongCallNamesItsCause) {
  const auto refused = [&](const Metadata& metadata, const std::vector<Entry>& entries,
                           const std::string& cause) {
    save(metadata, entries);
    expect_refused(cause);
  };
  refused({{"k", "2"}}, {kScores}, "the metadata has no \"op\"");
  refused({{"op", "topk"}}, {kScores}, "the metadata has no \"k\"");
  refused(with(kTopTwo, "k", "two"), {kScores}, "k: expected a 64-bit integer, got \"two\"");
  refused(with(kTopTwo, "k", "-1"), {kScores}, "k: expected 0 to 65536, got -1");
  refused(with(kTopTwo, "ties", "first"), {kScores}, "ties: expected lowest or highest");
  refused(kTopTwo, {}, "scores: expected a tensor, got none");
  refused(kTopTwo, {kScores, {"length", {1}, Int32s{1}}}, "unknown tensor \"length\"");
  refused(kTopTwo, {kScores, {"lengths", {1}, Floats{1}}},
          "lengths: expected dtype int32 or int64, got float32");
  refused(kTopTwo, {kScores, {"expected.indices", {2}, Int32s{1, 3}}},
          "expected.indices: expected int32 [1, 2], got int32 [2]");
  refused(with(kTopTwo, "layout.scores", R"({"strides": [1]})"), {kScores},
          "layout.scores: expected 2 strides");
  refused(with(kTopTwo, "layout.scores", R"({"strides": [0, 1]})"), {{"scores", {2, 1}, Floats{1, 2}}},
          "different values the same address");
  refused(with(kTopTwo, "samebits.version", "2"), {kScores}, "format version 1, and the file has \"2\"");
}

TEST_F(CaseFiles, DamagedTensorsNameTheirCause) {
  save(kTopTwo, {kScores});
  const std::string whole = read("case");
  const std::pair<std::string, std::string> damages[] = {
      {"", "it is empty"},
      {whole.substr(0, 5), "it ends too soon"},
      {whole.substr(0, 20), "the file is cut short"},
      {whole.substr(0, whole.size() - 1), "the file is cut short"},
      {whole + "x", "1 bytes after its last tensor"},
      {"PK\x03\x04" + whole, "torch.save"}};
  for (const auto& [bytes, cause] : damages) {
    write("case", bytes);
    expect_refused(cause);
  }
  save_header(R"({"scores": {"dtype": "F32", "shape": [2], "data_offsets": [0, 4]}})", "1234");
  expect_refused("float32 [2] does not match its 4 bytes");
  save_header(R"({"scores": {"dtype": "F4", "shape": [], "data_offsets": [0, 0]}})");
  expect_refused("unsupported dtype \"F4\"");
  save_header("{\"scores\": ");
  expect_refused("header: not valid JSON");
}

TEST_F(CaseFiles, ARecipeMayComeFromAnyEditor) {
  write("case",
        "\xEF\xBB\xBF\r\n{\"op\": \"topk\", \"samebits_recipe\": 1,\r\n \"knobs\": {\"width\": \"9\", "
        "\"starts\": false, \"pattern\": \"ramp\"}}\r\n");
  ASSERT_EQ(replay().status, 0);
  EXPECT_EQ(result<int32_t>("indices", 1), Int32s{8});
}

TEST_F(CaseFiles, DamagedRecipesNameTheirCause) {
  const std::pair<std::string, std::string> damages[] = {
      {R"({"samebits_recipe": 1, "op": "topk", )", "not valid JSON"},
      {R"({"results": []})", "not a recipe"},
      {R"({"samebits_recipe": 2})", "format version 1, and the file has 2"},
      {R"({"samebits_recipe": 1, "op": "topk", "knobs": {}, "sede": 1})", "unknown key \"sede\""},
      {R"({"samebits_recipe": 1, "op": "topk", "knobs": {"k": 1, "k": 2}})", "the key \"k\" appears twice"},
      {R"({"samebits_recipe": 1, "op": "topk", "knobs": {"k": 1.5}})", "k: expected a 64-bit integer"},
      {R"({"samebits_recipe": 1, "op": "topk", "knobs": {"kk": 1}})", "topk has no knob \"kk\""},
      {R"({"samebits_recipe": 1, "op": "topk", "knobs": {}, "inputs_hash": "00"})",
       "if you edited the recipe, remove that key"},
      {std::string("\xFF\xFE{\0\"\0o\0p\0\"\0", 12), "UTF-16"}};
  for (const auto& [text, cause] : damages) {
    write("case", text);
    expect_refused(cause);
  }
}

TEST_F(CaseFiles, WhatIsPastALimitIsRefusedInLittleMemory) {
  save_knobs(R"("rows": 16000000, "width": 2000000000)");
  expect_refused("past the limit of 8 GiB");
  save_knobs(R"("rows": 100000, "scores.gap": 60000)");
  expect_refused("past the limit of 8 GiB");
  save_knobs(R"("requests": 4, "width": 400000000, "heads": 128, "page_size": 64)", "paged_mqa_logits");
  expect_refused("the reference would take");
  write("case", std::string(100'000, '['));
  expect_refused("nested past the limit of 8 levels");
  write("case", std::string(2 << 20, ' '));
  expect_refused("past the limit of 1 MiB");
  save_header(std::string(2 << 20, ' '));
  expect_refused("past the limit of 1 MiB");
  save(kTopTwo, {{"scores", Shape(9, 1), Floats{1}}});
  expect_refused("rank 9 is past the limit of 8");
  save(kTopTwo, {{"scores", {int64_t{1} << 40, 0}, Floats{}}});
  expect_refused("past the limit of 8 GiB");
  save(with(kTopTwo, "k", "65536"), {{"scores", {1 << 20, 0}, Floats{}}});
  expect_refused("indices: shape [1048576, 65536] takes the case past the limit");
  save(with(kTopTwo, "layout.scores", R"({"strides": [9000000000000000000, 1]})"), {kScores});
  expect_refused("GiB of addresses");
}

// Files of every released format version stay here unchanged.
TEST_F(CaseFiles, ReleasedFilesStillReplay) {
  int count = 0;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(built("share"))) {
    if (!file.filename().string().starts_with("v1-")) continue;
    EXPECT_EQ(properties::replay(suite(), file, {}).exit_status(), 0) << file;
    count++;
  }
  EXPECT_GE(count, 2 * std::ssize(suite().ops()));
}

}  // namespace
}  // namespace samebits::tests
