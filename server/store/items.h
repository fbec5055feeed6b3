// Items, and the one way to follow their changes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/workers.h"
#include "server/store/collections.h"
#include "server/store/store.h"

namespace nearbound::store {

// The views are the caller's when writing, and last for one visit when reading.
struct ItemRow {
  std::string_view id;
  std::string_view vector;    // Floats, unaligned. Empty for a deletion.
  std::string_view metadata;  // An encoded v1::Item with no other field.
  // Set only when reading.
  int64_t vector_hash = 0;
  int64_t version = 0;
  bool updated = false;  // From a cursor: only the metadata is new, and given.

  bool deleted() const { return vector.empty() && !updated; }
};

int64_t HashVector(std::string_view vector);

// Adds, replaces or deletes each, as part of head.version, which has written
// `earlier` others.
absl::Status WriteItems(Connection& db, const Head& head,
                        std::span<const ItemRow> rows, int64_t earlier = 0);

// Replaces the metadata of items that exist, as part of head.version, which has
// updated `earlier` others.
absl::Status WriteUpdates(Connection& db, Head& head,
                          std::span<const ItemRow> rows, int64_t earlier);

// The same for a draft, which nobody follows. Unknown ids are ignored.
absl::Status OverwriteMetadata(Connection& db, int64_t uid,
                               std::span<const ItemRow> rows);

enum class Vectors { kOmit, kInclude };

// Calls `visit(i, row)` for each ids[i] that exists, in order. DataLoss if an
// included vector is damaged.
absl::Status ReadItems(Connection& db, int64_t uid,
                       std::span<const std::string_view> ids, Vectors vectors,
                       absl::FunctionRef<void(size_t, const ItemRow&)> visit);

// The same in many short transactions, until `visit` or `workers` has an error.
absl::Status VisitItems(
    Store& store, int64_t uid, std::span<const std::string_view> ids,
    Vectors vectors, const Workers& workers,
    absl::FunctionRef<absl::Status(size_t, const ItemRow&)> visit);

// As first written, without updates.
absl::Status VisitAllMetadata(Connection& db, int64_t uid,
                              absl::FunctionRef<void(std::string_view)> visit);

// Reads the whole key index.
absl::StatusOr<int64_t> CountItems(Connection& db, int64_t uid);

// Reads a collection's items and then its changes, in short transactions. Once
// `whole`, applying all the rows seen so far, in order, gives exactly the items
// of head().version; in between it may give part of a write.
//
// New deletions and then new updates come ahead of all other rows. So a read
// may take any time, as long as each call of Next follows the last within the
// retention. An update may be of an item that has yet to be seen.
class ItemCursor {
 public:
  // Returns false to end the chunk after this row.
  using Visitor = absl::FunctionRef<bool(const ItemRow&)>;

  // Starts before the first item, and after the deletions and updates up to
  // `head`.
  explicit ItemCursor(const Head& head)
      : head_(head), deletions_{head.version + 1}, updates_(deletions_) {}

  // Goes on after a version at which a cursor was whole. Until the first Next,
  // it is not whole and its head() holds only these arguments.
  static ItemCursor Resume(const Schema& schema, int64_t version,
                           int64_t stamp);

  const Head& head() const { return head_; }
  bool whole() const { return whole_; }

  // Visits the next few megabytes; no id occurs twice in them, but for an item
  // after its update. After an error, go on from a copy made before the call.
  //
  // Aborted: changes that this cursor has not seen are forgotten, or the
  //   database has gone back in time. Start again.
  // NotFound: the collection was deleted.
  // DataLoss: a vector is damaged.
  absl::Status Next(Connection& db, Visitor visit);

 private:
  class Chunk;

  // The last row that was passed, in the order of writing.
  struct Position {
    int64_t version = 0;
    int64_t place = -1;
  };

  absl::Status CheckHistory(Connection& db, const Head& head) const;
  // Each goes on to the end of `version`, or until the chunk is full.
  absl::Status ReadDeletions(Connection& db, int64_t version, Chunk& chunk);
  absl::Status ReadUpdates(Connection& db, const Head& head, Chunk& chunk);
  absl::Status ReadLiveItems(Connection& db, int64_t version, Chunk& chunk);

  Head head_;
  Position deletions_;
  Position updates_;
  Position live_;
  bool whole_ = false;
};

}  // namespace nearbound::store
