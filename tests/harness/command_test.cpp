// The command's options, reports and exit statuses.
#include "support/command.hpp"

namespace samebits::tests {
namespace {

using Command = InFolder;

TEST_F(Command, ListsOpsBackendsAndKnobs) {
  EXPECT_THAT(shell("samebits list").out,
              ContainsRegex("translate_slots.mapping, locations. -> out.*generic +available"));
  EXPECT_THAT(shell("CUDA_VISIBLE_DEVICES= samebits list").out,
              ContainsRegex("cuda_sm90 +unavailable: [a-z]"));
  EXPECT_THAT(shell("samebits list topk").out,
              ContainsRegex("ties +lowest +lowest,highest.*64x131072-skewed"));
}

TEST_F(Command, APassPrintsItsSeedAndWritesNothing) {
  const Finished passed = shell("samebits check translate_slots --cases 20");
  EXPECT_EQ(passed.status, 0);
  EXPECT_THAT(passed.out, ContainsRegex("translate_slots +generic +20 .*agrees.*seed [0-9]+: all agree"));
  EXPECT_EQ(passed.err, "");
  EXPECT_THAT(files(), testing::IsEmpty());
}

TEST_F(Command, AnInheritedKernelIsNamedAndNotCountedTwice) {
  if (!why_unavailable(SAMEBITS_AVX2).empty()) GTEST_SKIP() << "this CPU has one tier";
  EXPECT_THAT(shell("samebits check gather_states --cases 5").out, HasSubstr("also the kernel of avx2"));
  EXPECT_THAT(shell("samebits check gather_states --cases 5 --backend avx2").out,
              HasSubstr("ran the kernel of generic"));
}

TEST_F(Command, NothingRunIsNoPass) {
  EXPECT_EQ(shell("samebits check --cases 0").status, 3);
  EXPECT_EQ(
      shell("CUDA_VISIBLE_DEVICES= samebits check topk --cases 2 --backend generic --backend cuda").status,
      3);
  EXPECT_EQ(shell("samebits check paged_mqa_logits --backend generic --limit arithmetic=hopper").status, 3);
  const Finished declined = shell("samebits check --cases 3 --kernel '" + built("lib/misdeclared.so") + "'");
  EXPECT_EQ(declined.status, 3);
  EXPECT_THAT(declined.out, ContainsRegex("declines +0 .*skipped"));
  EXPECT_THAT(declined.out, Not(HasSubstr("own output")));
}

TEST_F(Command, ALimitIsReadByTheOpsThatRun) {
  // mamba_state_scatter's `rows` is a flag.
  const std::string check = "samebits check --kernel \"$MUTANTS\" --backend topk_plain --cases 3 ";
  EXPECT_EQ(shell(check + "--limit rows=5").status, 0);
  EXPECT_THAT(shell(check + "--limit k=100000..").out, HasSubstr("the limits leave k with no value"));
}

TEST_F(Command, TheShardsTogetherAreTheWholeRun) {
  const auto totals = [&](const std::vector<std::string>& shards) {
    std::map<std::string, std::pair<int64_t, uint64_t>> sums;
    for (const std::string& shard : shards) {
      EXPECT_EQ(
          shell("samebits check topk scatter_states --backend generic --seed 3 --cases 50 --json r.json " +
                shard)
              .status,
          0);
      const Json report = read_json("r.json");
      for (const Json& row : report.at("results").array()) {
        sums[row.at("op").string()].first += row.at("cases").integer();
        sums[row.at("op").string()].second += std::stoull(row.at("digest").string(), nullptr, 16);
      }
    }
    return sums;
  };
  const auto whole = totals({""});
  EXPECT_EQ(whole.at("topk").first, 50);
  EXPECT_EQ(totals({"--shard 0/3", "--shard 1/3", "--shard 2/3"}), whole);
  EXPECT_EQ(totals({"--shard 1/2", "--shard 2/2"}), whole);
  EXPECT_NE(totals({"--shard 1/2", "--shard 1/2"}), whole);
}

TEST_F(Command, ATimedRunReachesEveryOp) {
  EXPECT_EQ(shell("samebits check --backend generic --time 2 --json r.json").status, 0);
  const Json report = read_json("r.json");
  EXPECT_EQ(report.at("results").array().size(), suite().ops().size());
  for (const Json& row : report.at("results").array()) EXPECT_GT(row.at("cases").integer(), 0);
}

TEST_F(Command, CtrlCLeavesAReportAndNoWorker) {
  const Finished stopped = shell(R"(
    set -m
    samebits check --backend generic --time 1000 --json r.json &
    until workers=$(grep -lsx "PPid:.$!" /proc/[0-9]*/status); [ -n "$workers" ]; do sleep 0.05; done
    kill -INT $!; kill -INT -- -$!  # both, as `timeout` does
    wait $!
    status=$?
    for worker in $workers; do [ -e $worker ] && echo left; done
    exit $status)");
  EXPECT_EQ(stopped.status, 130);
  EXPECT_THAT(stopped.out,
              testing::AllOf(HasSubstr("(interrupted)"), Not(HasSubstr("left")), Not(HasSubstr("FAILED"))));
  EXPECT_EQ(read_json("r.json").at("interrupted").text(), "true");
}

TEST_F(Command, ATerminalShowsProgress) {
  EXPECT_THAT(shell("script -qec 'samebits check topk --backend generic --time 1' /dev/null </dev/null").out,
              ContainsRegex("case [0-9]+, 0 failing"));
}

TEST_F(Command, BadUsageNamesTheCause) {
  expect_refusal("samebits", "expected a command");
  expect_refusal("samebits chekc", "chekc");
  expect_refusal("samebits check top_k --json r.json",
                 "unknown op \"top_k\"; expected one of mamba_state_scatter");
  expect_refusal("samebits check --backend avx", "unknown backend \"avx\"");
  expect_refusal("samebits check --cases -1", "--cases: expected 0 to");
  expect_refusal("samebits check --seed 1e3", "--seed: expected a 64-bit integer, got \"1e3\"");
  expect_refusal("samebits check --time nan", "--time");
  expect_refusal("samebits check --cases 5 --time 5", "excludes");
  expect_refusal("samebits check --shard 1/2", "--shard needs --seed");
  expect_refusal("samebits check --seed 1 --shard 3/2", "--shard: expected I/N");
  expect_refusal("samebits check --limit kk=1", "\"kk=1\" names no knob");
  expect_refusal("samebits check --limit ties=first", "ties: expected one of lowest, highest");
  expect_refusal("samebits check --junit nowhere/r.xml", "nowhere/r.xml: cannot write it");
  expect_refusal("samebits replay topk", "give --seed and --case");
  expect_refusal("samebits replay topk --seed 1", "--case");
  expect_refusal("samebits replay missing.json --out o.safetensors", "missing.json: cannot read it");
  expect_refusal("samebits bench topk --cell 8y8192", "unknown cell \"8y8192\"");
  expect_refusal("samebits bench topk --cell 999999x99999999 --json r.json", "past the limit");
}

TEST_F(Command, ABadPluginNamesTheCause) {
  const std::string check = " samebits check --kernel '" + built("lib/misdeclared.so") + "'";
  write("text.so", "not a library");
  expect_refusal("samebits check --kernel text.so", "text.so: cannot load the plug-in");
  expect_refusal("NEWER=1" + check, "rebuild the plug-in");
  expect_refusal("OP=sort" + check, "declines: unknown op \"sort\"");
  expect_refusal("NAME=generic" + check, "already has a kernel of this name");
  expect_refusal("NAME=../up" + check, "a kernel's name");
  expect_refusal("SUPPORTS=dtype=float32" + check, "supports: topk has no knob \"dtype\"");
  expect_refusal("SUPPORTS='k=1 k=2'" + check, "it leaves k with no value");
}

TEST_F(Command, TheExamplePluginPassesWithNoCaseThrownAway) {
  const Finished passed =
      shell("cp '" + built("lib/translate.so") + "' . && samebits check --kernel translate.so --json r.json");
  EXPECT_EQ(passed.status, 0) << passed.out;
  const Json rows = read_json("r.json").at("results");
  ASSERT_EQ(rows.array().size(), 1);
  EXPECT_EQ(rows.array()[0].at("cases").integer(), kDefaultCases);
}

TEST_F(Command, TheBenchmarkTimesAnyCellAndAnyFile) {
  write(
      "case.json",
      R"({"samebits_recipe": 1, "op": "gather_states", "knobs": {"requests": 3, "entry": 100, "out.gap": 2}})");
  for (const std::string what :
       {"topk --cell 3x5000-ragged,k=512", "paged_mqa_logits --cell 2x100 --threads 2",
        "--cell small-tracked", "case.json"}) {
    ASSERT_EQ(shell("samebits bench --backend generic --json r.json " + what).status, 0) << what;
    const Json results = read_json("r.json").at("results");
    ASSERT_EQ(results.array().size(), 1) << what;
    const Json& result = results.array()[0];
    EXPECT_THAT(what, HasSubstr(result.at("cell").string()));
    EXPECT_EQ(result.at("verified").text(), "true");
    for (const char* key : {"median_us", "floor_us"}) EXPECT_GT(std::stod(result.at(key).text()), 0);
  }
}

}  // namespace
}  // namespace samebits::tests
