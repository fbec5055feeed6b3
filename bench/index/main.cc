// The index's benchmarks; see docs/benchmarks/index.md.

#include <omp.h>

#include <algorithm>
#include <random>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/thread_pool.h"
#include "bench/index/benchmarks.h"
#include "bench/index/peer.h"
#include "hwy/targets.h"
#include "metric/model_file.h"

ABSL_FLAG(std::string, model, "pca:0.5",
          "A model file, pca:DEVIATION, or model 0: euclidean, cosine or dot");
ABSL_FLAG(size_t, items, 0,
          "Use a seeded sample of this many items; 0 for all");
ABSL_FLAG(size_t, queries, 1000, "Use the first so many queries");
ABSL_FLAG(bool, avx2, false, "Keep the index's kernels from using AVX-512");
ABSL_FLAG(
    std::vector<std::string>, peers, {"hnswlib:16"},
    "speed: hnswlib:M or faiss:FACTORY, with '+' for the factory's commas");
ABSL_FLAG(std::string, cache, "", "speed: a folder that keeps the built peers");
ABSL_FLAG(std::string, curves, "", "speed: a CSV file to write, for plot.py");
ABSL_FLAG(int, retrainings, 0, "speed: also try a graph relinked this often");
ABSL_FLAG(int, threads, 1, "upkeep: the threads that load and build");

namespace nearbound {
namespace {

constexpr char kUsage[] =
    "speed|upkeep|recall|filters|churn FOLDER, which holds items.npy and "
    "queries.npy";

std::shared_ptr<const Model> ChooseModel(const std::string& name,
                                         const Matrix& items) {
  if (name == "euclidean")
    return Model::Untrained(items.columns, BaseMetric::kEuclidean);
  if (name == "cosine")
    return Model::Untrained(items.columns, BaseMetric::kCosine);
  if (name == "dot") return Model::Untrained(items.columns, BaseMetric::kDot);
  if (float deviation = 0; name.starts_with("pca:") &&
                           absl::SimpleAtof(name.substr(4), &deviation)) {
    return PcaModel(items, deviation);
  }
  return Checked(ReadModelFile(Checked(ReadWholeFile(name))));
}

Workload ReadWorkload(const std::filesystem::path& folder) {
  Workload workload{folder.filename(), Checked(ReadNpy(folder / "items.npy")),
                    Checked(ReadNpy(folder / "queries.npy"))};
  Matrix& items = workload.items;
  Matrix& queries = workload.queries;
  workload.model = ChooseModel(absl::GetFlag(FLAGS_model), items);
  if (workload.model->input_dimension() != items.columns ||
      queries.columns != items.columns) {
    Check(InvalidArgument(
        "the model, the items and the queries differ in dimension"));
  }
  queries.values.resize(std::min(queries.rows(), absl::GetFlag(FLAGS_queries)) *
                        queries.columns);
  if (const size_t wanted = absl::GetFlag(FLAGS_items); wanted > 0) {
    Matrix sample{items.columns};
    std::mt19937 random(1);
    for (size_t row = 0; row < items.rows(); ++row) {
      if (random() % (items.rows() - row) >= wanted - sample.rows()) continue;
      std::ranges::copy(items.row(row), std::back_inserter(sample.values));
    }
    items = std::move(sample);
  }
  return workload;
}

void Run(const std::string& benchmark, const Workload& workload) {
  absl::PrintF(
      "%s: %d items of %d dimensions, %d queries, model %s with h = %d\n%s "
      "kernels; Faiss %s\n",
      workload.name, workload.items.rows(), workload.items.columns,
      workload.queries.rows(), absl::GetFlag(FLAGS_model),
      workload.model->output_dimension(),
      hwy::TargetName(hwy::SupportedAndGeneratedTargets()[0]),
      FaissBuildName());
  if (benchmark == "speed") {
    CompareSpeed(
        workload,
        {absl::GetFlag(FLAGS_peers), absl::GetFlag(FLAGS_cache),
         absl::GetFlag(FLAGS_curves), absl::GetFlag(FLAGS_retrainings)});
  } else if (benchmark == "upkeep") {
    ThreadPool helpers(absl::GetFlag(FLAGS_threads) - 1);
    MeasureUpkeep(workload, Workers(&helpers));
  } else if (benchmark == "recall") {
    MeasureRecall(workload);
  } else if (benchmark == "filters") {
    MeasureFilters(workload);
  } else if (benchmark == "churn") {
    MeasureChurn(workload);
  } else {
    Check(InvalidArgument("usage: index_bench %s", kUsage));
  }
}

}  // namespace
}  // namespace nearbound

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage(nearbound::kUsage);
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  if (arguments.size() != 3) {
    nearbound::Check(
        nearbound::InvalidArgument("usage: index_bench %s", nearbound::kUsage));
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  omp_set_num_threads(1);
  if (absl::GetFlag(FLAGS_avx2)) hwy::DisableTargets(HWY_AVX3 | HWY_AVX3_DL);
  nearbound::Run(arguments[1], nearbound::ReadWorkload(arguments[2]));
}
