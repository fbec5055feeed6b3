#include "server/engine/admission.h"

#include <thread>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "server/store/metadata.h"

namespace nearbound {
namespace {

constexpr char kWork[] = "indexing these items";

// Searches scan the items that wait to be linked, so their number is bounded by
// slowing the writers.
constexpr size_t kMaxBacklog = 100'000;
constexpr std::chrono::seconds kLongestSlowing{2};
constexpr std::chrono::seconds kLongestWaitForRoom{10};
// Far fewer than the threads that take writes, which other collections need.
constexpr int kMostWaiting = 16;

// Waits until `done`, or until `limit` has passed.
absl::Status Await(Runtime& runtime, Clock::Duration limit,
                   const Workers& workers, absl::FunctionRef<bool()> done) {
  if (done()) return absl::OkStatus();
  const absl::Cleanup leave = [&] { --runtime.waiting_writers; };
  if (++runtime.waiting_writers > kMostWaiting) return absl::OkStatus();
  const auto end = std::chrono::steady_clock::now() + limit;
  do {
    RETURN_IF_ERROR(workers.Check());
    RETURN_IF_ERROR(runtime.CheckRunning());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  } while (!done() && std::chrono::steady_clock::now() < end);
  return absl::OkStatus();
}

struct Growth {
  size_t rows = 0;     // What the new rows take.
  size_t lasting = 0;  // The same, less the rows that they replace.
};

absl::StatusOr<Growth> GrowthOf(std::span<const store::ItemRow> rows,
                                const View& view) {
  const Snapshot& snapshot = *view.snapshot;
  const IndexStats& stats = snapshot.stats();
  const size_t typical = stats.settled_bytes / std::max<size_t>(stats.items, 1);
  Growth growth;
  size_t freed = 0;
  for (const store::ItemRow& row : rows) {
    ASSIGN_OR_RETURN(const Metadata metadata, DecodeMetadata(row.metadata));
    growth.rows +=
        Index::BytesFor(snapshot.model().output_dimension(), row.id, metadata);
    if (const auto& text = view.head.text)
      growth.rows += Postings::BytesFor(TextIn(metadata, text->field).size());
    // The estimate above knows nothing of the keys that rows share.
    if (!snapshot.Find(row.id).empty()) freed += 2 * typical;
  }
  growth.lasting = growth.rows - std::min(growth.rows, freed);
  return growth;
}

absl::StatusOr<ItemRoom::Share> Reserve(Runtime& runtime, Growth growth,
                                        const Workers& workers) {
  ItemRoom& room = runtime.item_room;
  ASSIGN_OR_RETURN(ItemRoom::Share share,
                   room.ReserveLasting(growth.lasting, kWork));
  absl::Status status;
  RETURN_IF_ERROR(Await(runtime, kLongestWaitForRoom, workers, [&] {
    status = room.ReserveRows(growth.rows, share, kWork);
    return status.ok();
  }));
  RETURN_IF_ERROR(status);
  return share;
}

}  // namespace

absl::StatusOr<ItemRoom::Share> AdmitItems(Runtime& runtime,
                                           const LiveIndex& live,
                                           std::span<const store::ItemRow> rows,
                                           const Workers& workers) {
  RETURN_IF_ERROR(Await(runtime, kLongestSlowing, workers, [&] {
    const auto view = live.Pin();
    const IndexStats stats = view ? view->snapshot->stats() : IndexStats();
    return stats.unindexed_items <= std::max(kMaxBacklog, stats.items / 2);
  }));
  Growth growth;
  // Without an index, the write may be what cures the collection.
  if (const auto view = live.Pin()) {
    ASSIGN_OR_RETURN(growth, GrowthOf(rows, *view));
  }
  return Reserve(runtime, growth, workers);
}

absl::StatusOr<ItemRoom::Share> AdmitUpdates(Runtime& runtime,
                                             const IndexStats& stats,
                                             size_t count, size_t new_bytes,
                                             const Workers& workers) {
  // A patch holds all of an item's fields, and not only the new ones.
  const size_t old_bytes = std::min(count, stats.items) * stats.column_bytes /
                           std::max<size_t>(stats.items, 1);
  return Reserve(runtime, {old_bytes + new_bytes, new_bytes}, workers);
}

}  // namespace nearbound
