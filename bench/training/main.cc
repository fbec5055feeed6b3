// The learner's benchmarks; see docs/benchmarks/learning.md.

#include <cstdio>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/str_format.h"
#include "bench/training/benchmarks.h"

ABSL_FLAG(int, seeds, 5, "Seeds, or random splits, to average over");
ABSL_FLAG(bool, verbose, false, "Print each training");

namespace nearbound::learner {
namespace {

struct Benchmark {
  std::string name;
  std::string operands;
  void (*run)(const Arguments&);
};

int Run(const std::vector<char*>& words) {
  const Benchmark benchmarks[] = {
      {"retrieval", "FOLDER...", MeasureRetrieval},
      {"matching", "FOLDER...", MeasureMatching},
      {"suggestions", "FOLDER...", MeasureSuggestions},
      {"model", "FOLDER...", WriteDefaultModel},
      {"tables", "TABLE...", MeasureTables},
      {"synthetic", "", MeasureSynthetic},
      {"noise", "(FOLDER | TABLE)...", MeasureNoise},
      {"corruption", "TABLE...", MeasureCorruption},
      {"step", "FOLDER...", MeasureStep},
      {"cost", "FOLDER...", MeasureCost}};
  const int seeds = absl::GetFlag(FLAGS_seeds);
  for (const auto& [name, operands, run] : benchmarks) {
    if (words.size() > 1 && words[1] == name && seeds > 0 &&
        operands.empty() == (words.size() == 2)) {
      run({{words.begin() + 2, words.end()},
           seeds,
           absl::GetFlag(FLAGS_verbose)});
      return 0;
    }
  }
  for (const auto& [name, operands, run] : benchmarks) {
    absl::FPrintF(stderr, "usage: training_bench %s %s\n", name, operands);
  }
  return 2;
}

}  // namespace
}  // namespace nearbound::learner

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("BENCHMARK PATH...; run it bare for the list");
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return nearbound::learner::Run(absl::ParseCommandLine(argc, argv));
}
