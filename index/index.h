#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/metadata.h"
#include "base/workers.h"
#include "index/environment.h"
#include "index/snapshot.h"
#include "metric/model.h"

namespace nearbound {

struct Checkpoint;

// Writes that become visible together. No id occurs twice, except that one of
// `updated` may also be added or replaced, which overrules the update.
struct Changes {
  std::vector<std::string> ids;      // Items to add or replace.
  std::vector<float> vectors;        // Their raw, finite vectors, row by row.
  std::vector<Metadata> metadata;    // One for each of `ids`, or none at all.
  std::vector<std::string> deleted;  // Unknown ids are ignored.
  std::vector<std::string> updated;  // Likewise.
  std::vector<Metadata> updated_metadata;  // All that each of those now has.
};

// The searchable copy of one collection under one model: a few sealed segments
// and a tail.
//
// Rows arrive through Apply and can be found at once, by scanning; Maintain
// links them and merges segments. To load a collection, Apply all of it, offer
// graphs with AdoptGraph or Relink if there are any, and Maintain until idle.
//
// One thread at a time may call Apply, one the merging methods (Maintain,
// AdoptGraph, Relink) and one AuditRecall. They may overlap each other and any
// number of readers. After an error the index is still sound, except that
// DataLoss from a merging method means that a segment file is damaged.
class Index {
 public:
  // Whether to wait for a pause in the writes before the merges that cost much
  // and gain little.
  enum class Pace { kThrifty, kThorough };

  explicit Index(std::shared_ptr<const Model> model,
                 IndexEnvironment environment = {});
  ~Index();

  // Maps the segments of `checkpoint`. The caller must Apply its tail's items
  // and its updates.
  static absl::StatusOr<std::unique_ptr<Index>> Open(
      const Checkpoint& checkpoint, std::shared_ptr<const Model> model,
      IndexEnvironment environment);

  // About what an item keeps in memory once it is linked.
  static size_t BytesFor(size_t output_dimension, std::string_view id = "",
                         const Metadata& metadata = {});

  // The latest state. Never waits for a writer's work.
  std::shared_ptr<const Snapshot> Pin() const;

  // Embeds the vectors and publishes all of `changes`, or on error none.
  absl::Status Apply(const Changes& changes, const Workers& workers);

  // Ends the standby. Maintain then moves the segments into memory, or Warm
  // does so at once.
  void Serve();
  absl::Status Warm(const Workers& workers);

  Clock::Duration SinceLastWrite() const;

  // Whether Maintain has anything to do. Cheap.
  bool NeedsMaintenance(Pace pace = Pace::kThrifty) const;

  // Does the most urgent piece of background work (check a segment that was
  // just mapped, clear dead rows away, link new ones, merge) and publishes the
  // result. ResourceExhausted if the memory or the disk is too full.
  absl::Status Maintain(const Workers& workers, Pace pace = Pace::kThrifty);

  // Links unlinked rows with what Snapshot::SaveGraph wrote under the same
  // model, at any earlier or later state of the collection. InvalidArgument if
  // `saved` is damaged or of another model or format.
  absl::Status AdoptGraph(std::string saved, const Workers& workers);

  // Links unlinked rows from the graphs of `other`, the same collection under
  // another model, which beats building afresh.
  absl::Status Relink(const Snapshot& other, const Workers& workers);

  // Whether there are searches to check, and the last check has rested for long
  // enough to keep its share of a core small. Cheap.
  bool NeedsAudit() const;

  // Checks a sample of recent searches against exact search, and raises or
  // lowers the effort of later ones.
  absl::Status AuditRecall(const Workers& workers);

 private:
  class Impl;
  explicit Index(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace nearbound
