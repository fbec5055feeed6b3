#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <random>
#include <thread>

#include "absl/strings/str_format.h"
#include "base/thread_pool.h"
#include "bench/index/benchmarks.h"
#include "bench/support/timing.h"

namespace nearbound {
namespace {

void PrintSearch(const std::string& name, const Snapshot& snapshot,
                 const Matrix& queries, const SearchOptions& options = {}) {
  const double recall = RecallOf(snapshot, queries, options);
  const double seconds =
      SecondsOf([&] { SearchEach(snapshot, queries, options); });
  absl::PrintF("%-36s recall %.4f %9.1f us\n", name, recall,
               1e6 * seconds / queries.rows());
}

// Each value's place among them all.
std::vector<int64_t> Ranks(const std::vector<float>& values) {
  std::vector<int64_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return values[i]; });
  std::vector<int64_t> ranks(values.size());
  for (size_t rank = 0; rank < order.size(); ++rank) ranks[order[rank]] = rank;
  return ranks;
}

std::vector<float> DistancesFrom(std::span<const float> point,
                                 const Matrix& vectors,
                                 const Distance& distance) {
  std::vector<float> distances;
  distances.reserve(vectors.rows());
  for (size_t i = 0; i < vectors.rows(); ++i)
    distances.push_back(distance(point, vectors.row(i)));
  return distances;
}

}  // namespace

void MeasureRecall(const Workload& workload) {
  const auto index = Load(workload.items, workload.model);
  Settle(*index);
  const std::shared_ptr<const Snapshot> snapshot = index->Pin();
  const std::optional<double> measured = snapshot->stats().measured_recall;
  absl::PrintF(
      "the index's own figure: %s\n",
      measured ? absl::StrFormat("%.4f", *measured) : "none; it scans");
  const Matrix queries = Embed(*workload.model, workload.queries);
  PrintSearch("defaults", *snapshot, queries);
  for (const double recall : {0.9, 0.95, 0.999}) {
    PrintSearch(absl::StrFormat("target %g", recall), *snapshot, queries,
                {.recall = recall});
  }
  for (const size_t k : {1, 100})
    PrintSearch(absl::StrFormat("k %d", k), *snapshot, queries, {.k = k});

  Matrix noise = queries;
  std::mt19937 random(1);
  std::normal_distribution<float> gaussian;
  for (float& value : noise.values) value = gaussian(random);
  PrintSearch("exact", *snapshot, queries, {.exact = true});
  Check(index->AuditRecall({}));
  PrintSearch("Gaussian queries", *snapshot, noise);
  Check(index->AuditRecall({}));
  PrintSearch("the same after one check", *index->Pin(), noise);
}

// `lot` is a random rank. `nearness` ranks the items from the farthest from the
// first query to the nearest, and is tried with the queries nearest to that.
void MeasureFilters(const Workload& workload) {
  const Distance& distance = workload.model->distance();
  const Matrix queries = Embed(*workload.model, workload.queries);
  const size_t count = workload.items.rows();
  const std::vector<int64_t> remoteness = Ranks(DistancesFrom(
      queries.row(0), Embed(*workload.model, workload.items), distance));
  std::vector<int64_t> lots = remoteness;
  std::ranges::shuffle(lots, std::mt19937(1));
  Changes changes = Upserts(workload.items, 0, count);
  for (size_t i = 0; i < count; ++i) {
    changes.metadata.push_back(
        {{"lot", lots[i]},
         {"nearness", static_cast<int64_t>(count - 1 - remoteness[i])}});
  }
  Index index(workload.model);
  Check(index.Apply(changes, {}));
  Settle(index);
  const std::shared_ptr<const Snapshot> snapshot = index.Pin();

  Matrix nearby{queries.columns};
  const std::vector<int64_t> query_ranks =
      Ranks(DistancesFrom(queries.row(0), queries, distance));
  for (size_t i = 0; i < queries.rows(); ++i) {
    if (query_ranks[i] < 100)
      std::ranges::copy(queries.row(i), std::back_inserter(nearby.values));
  }
  for (const double percent : {0.01, 0.1, 1.0, 10.0, 50.0, 90.0}) {
    const int64_t matching = std::ceil(count * percent / 100);
    const Filter random =
        Checked(Filter::Parse(absl::StrFormat("lot < %d", matching)));
    const Filter far =
        Checked(Filter::Parse(absl::StrFormat("nearness < %d", matching)));
    const double seconds = SecondsOf([&] { Checked(snapshot->Count(random)); });
    PrintSearch(absl::StrFormat("%g%% at random (first use %.0f us)", percent,
                                1e6 * seconds),
                *snapshot, queries, {.filter = random});
    PrintSearch(absl::StrFormat("%g%% farthest", percent), *snapshot, nearby,
                {.filter = far});
  }
}

// Half of the vectors are stored at a time, and each pass swaps in the others.
void MeasureChurn(const Workload& workload) {
  constexpr size_t kBatch = 500;
  const size_t half = workload.items.rows() / 2 / kBatch * kBatch;
  const Matrix queries = Embed(*workload.model, workload.queries);
  Index index(workload.model);
  Check(index.Apply(Upserts(workload.items, 0, half), {}));
  Settle(index);
  PrintSearch("fresh", *index.Pin(), queries);

  std::vector<double> latencies;
  std::jthread searcher([&](const std::stop_token& stop) {
    for (size_t i = 0; !stop.stop_requested(); ++i) {
      const Query query{queries.row(i % queries.rows())};
      latencies.push_back(SecondsOf(
          [&] {
            Checked(index.Pin()->Search({&query, 1}, {}, {}));
          },
          CLOCK_MONOTONIC));
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  std::jthread([&] {
    SetThreadPriority(Priority::kBackground);
    for (size_t written = 0; written < 2 * half; written += kBatch) {
      Changes changes =
          Upserts(workload.items, (half + written) % (2 * half), kBatch);
      changes.ids = Upserts(workload.items, written % half, kBatch).ids;
      Check(index.Apply(changes, {}));
      Settle(index, {}, Index::Pace::kThrifty);
    }
  }).join();
  searcher.request_stop();
  searcher.join();
  PrintSearch("every item replaced twice", *index.Pin(), queries);
  std::ranges::sort(latencies);
  absl::PrintF(
      "%d searches meanwhile: median %.3f ms, 99.9%% %.3f ms, longest %.3f ms; "
      "%d dead rows left\n",
      latencies.size(), 1e3 * latencies[latencies.size() / 2],
      1e3 * latencies[latencies.size() * 999 / 1000], 1e3 * latencies.back(),
      index.Pin()->stats().dead_rows);
}

}  // namespace nearbound
