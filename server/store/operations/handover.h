// Keeps a copy and its source in step until an alias moves from one to the
// other.
//
// The copy takes no writes of its own while its job runs. For the move, the
// source is **fenced**: its writes wait until the copy has caught up, and those
// that came through the alias then follow it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "nearbound/v1/models.pb.h"
#include "server/store/jobs.h"
#include "server/store/operations/mutation.h"

namespace nearbound::operations {

// Part of a write of items, judgements or feedback to the collection that the
// request has `named`.
absl::Status CheckWritable(store::Connection& db, const store::Head& head,
                           std::string_view named);

// Whether that has refused a write only for now. It should be sent again,
// starting from the name.
bool IsFenced(const absl::Status& status);

// The source of a copy, of which only the name and the uid are set.
store::Schema SourceOf(const v1::Copy& copy);

class Handover {
 public:
  // Lifts a fence that Finish has not.
  ~Handover();

  // If the last alias of a source is to move to its running copy, fences the
  // source and waits for the copy. Refuses a copy that is not ready or has
  // failed.
  absl::Status Begin(store::Store& store, const std::string& alias,
                     std::string_view destination,
                     const Workers::StopCheck& stop);

  // Part of the write that moves the alias. Ends the copy's job.
  absl::Status Finish(store::Connection& db, store::Head& destination) const;

 private:
  store::Store* store_ = nullptr;
  std::optional<store::Head> source_;  // As the fence left it.
};

}  // namespace nearbound::operations
