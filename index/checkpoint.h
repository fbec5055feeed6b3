// The record by which an index is found again in its folder: its sealed
// segments, their dead rows, and the ids of its tail and of its patches.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "index/environment.h"
#include "index/snapshot.h"
#include "index/state.h"

namespace nearbound {

struct Checkpoint {
  // Durably replaces the checkpoint of a lasting folder by one of `snapshot`,
  // whose index must use that folder. `note` is the caller's own, to say which
  // model and which writes the snapshot has.
  static absl::Status Write(const Snapshot& snapshot, std::string_view note,
                            const IndexEnvironment& environment);

  // Nothing if the folder has none, and DataLoss if it is damaged.
  static absl::StatusOr<std::optional<Checkpoint>> Read(
      const SegmentFolder& folder);

  // Maps the segments, which must be of `model`. They lack the tail's items
  // and the updates.
  // ResourceExhausted if they do not fit, or one could never be rewritten.
  absl::StatusOr<State> Open(std::shared_ptr<const Model> model,
                             const IndexEnvironment& environment) const;

  struct Sealed {
    std::string name;
    std::vector<Row> dead;
    Clock::Duration stale_for;
  };

  std::string note;
  std::vector<Sealed> segments;
  std::vector<std::string> updated_ids;
  std::vector<std::string> tail_ids;
  double effort_factor = 1;
};

}  // namespace nearbound
