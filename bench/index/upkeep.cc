#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "base/status.h"
#include "bench/index/benchmarks.h"
#include "bench/index/peer.h"
#include "bench/support/timing.h"

namespace nearbound {
namespace {

double ResidentBytes() {
  malloc_trim(0);
  size_t mapped = 0;
  size_t resident = 0;
  size_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * getpagesize();
}

// Prints and returns the CPU time of `work`.
double Time(const char* name, const std::function<void()>& work) {
  double cpu = 0;
  const double wall =
      SecondsOf([&] { cpu = SecondsOf(work); }, CLOCK_MONOTONIC);
  absl::PrintF("%-24s %7.2f s of CPU, %.2f s in all\n", name, cpu, wall);
  return cpu;
}

void CheckAgainstSlowReference(const Distance& distance, const Matrix& vectors,
                               std::span<const float> query,
                               std::span<const Neighbor> found) {
  std::vector<std::pair<float, std::string>> all;
  all.reserve(vectors.rows());
  for (size_t row = 0; row < vectors.rows(); ++row) {
    all.emplace_back(distance(query, vectors.row(row)), std::to_string(row));
  }
  std::ranges::partial_sort(all, all.begin() + kTop);
  for (size_t i = 0; i < kTop; ++i) {
    if (found[i].distance == all[i].first && found[i].id == all[i].second)
      continue;
    Check(absl::InternalError("exact search differs from the slow reference"));
  }
}

void CompareExact(const Workload& workload, const Snapshot& snapshot) {
  Matrix queries = Embed(*workload.model, workload.queries);
  queries.values.resize(std::min<size_t>(queries.rows(), 50) * queries.columns);
  const Matrix vectors = Embed(*workload.model, workload.items);
  CollapseToHugePages(vectors.values.data(),
                      vectors.values.size() * sizeof(float));
  Answers answers;
  double ours = INFINITY;
  double theirs = INFINITY;
  for (int round = 0; round < 3; ++round) {
    ours = std::min(ours, SecondsOf([&] {
                      answers = SearchEach(snapshot, queries, {.exact = true});
                    }));
    theirs = std::min(theirs, SecondsOf([&] {
                        for (size_t i = 0; i < queries.rows(); ++i)
                          FloatScan(vectors, queries.row(i).data());
                      }));
  }
  for (size_t i = 0; i < queries.rows(); ++i) {
    CheckAgainstSlowReference(workload.model->distance(), vectors,
                              queries.row(i), answers[i]);
  }
  absl::PrintF(
      "exact %.3f ms, float L2 scan %.3f ms (%.2fx); results equal the slow "
      "reference\n",
      1e3 * ours / queries.rows(), 1e3 * theirs / queries.rows(),
      theirs / ours);
}

}  // namespace

void MeasureUpkeep(const Workload& workload, const Workers& workers) {
  const double before = ResidentBytes();
  std::unique_ptr<Index> index;
  const double load = Time("embed and load", [&] {
    index = Load(workload.items, workload.model, workers);
  });
  const double build = Time("build", [&] { Settle(*index, workers); });
  const IndexStats stats = index->Pin()->stats();
  absl::PrintF("bytes an item: %.0f resident, %.0f by stats(); %.0f on disk\n",
               (ResidentBytes() - before) / stats.items,
               1.0 * stats.memory_bytes / stats.items,
               1.0 * stats.disk_bytes / stats.items);

  std::string saved;
  Time("save", [&] { saved = index->Pin()->SaveGraph(0); });
  index.reset();
  const double reload = Time("embed and load again", [&] {
    index = Load(workload.items, workload.model, workers);
  });
  const double adopt = Time("adopt the saved graph", [&] {
    Check(index->AdoptGraph(saved, workers));
    Settle(*index, workers);
  });
  absl::PrintF(
      "saved graph: %.0f bytes an item; a new replica is %.1fx as fast as the "
      "first\n",
      1.0 * saved.size() / stats.items, (load + build) / (reload + adopt));

  const Matrix queries = Embed(*workload.model, workload.queries);
  const double seconds =
      SecondsOf([&] { SearchEach(*index->Pin(), queries, {}); });
  absl::PrintF("default search %.1f us, recall %.4f\n",
               1e6 * seconds / queries.rows(),
               RecallOf(*index->Pin(), queries));
  CompareExact(workload, *index->Pin());
}

}  // namespace nearbound
