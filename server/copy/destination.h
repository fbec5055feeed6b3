#pragma once

#include "base/status.h"
#include "server/embed/embedders.h"
#include "server/jobs/attempt.h"
#include "server/store/operations/handover.h"

namespace nearbound::copy {

inline constexpr size_t kBytesPerStep = 2 << 20;
// As it was read, as a message, and as a row.
inline constexpr size_t kCopies = 4;

// The collection that a copy's job fills, and what it fills it from.
struct Destination {
  using Change = absl::FunctionRef<absl::Status(store::Connection&,
                                                store::Head&, v1::Copy&)>;

  const store::Schema& schema() const { return attempt.claimed; }
  store::Store& store() const { return attempt.runtime.store; }
  size_t vector_bytes() const { return schema().dimension * sizeof(float); }

  absl::StatusOr<MemoryBudget::Reservation> ReserveStep() const {
    return attempt.runtime.memory.Reserve(
        kCopies * kBytesPerStep, MemoryBudget::Purpose::kBackground, "copying");
  }

  // Commits `change` with what it does to the job's notes, unless the job has
  // ended or was taken over.
  absl::Status Write(Change change) const {
    RETURN_IF_ERROR(attempt.lease.Update([&](v1::Job& job) {
      return ChangeCollection(
          attempt.runtime, schema(),
          [&](store::Connection& db, store::Head& head) -> absl::Status {
            RETURN_IF_ERROR(change(db, head, *job.mutable_copy()));
            ASSIGN_OR_RETURN(store::JobRow row,
                             store::ReadJob(db, head, job.id()));
            row.status = job.SerializeAsString();
            return store::UpdateJob(db, row, attempt.lease.row().fence);
          });
    }));
    attempt.collection.live.Sync().IgnoreError();  // The watcher tries again.
    return absl::OkStatus();
  }

  absl::Status Embed(embed::Kind kind,
                     std::span<const embed::Slot> slots) const {
    return attempt.embedders.Embed(schema(), kind, slots, attempt.workers);
  }

  // With no slots, the collection need not have text.
  absl::Status EmbedQueries(std::vector<embed::Slot> slots) const {
    if (slots.empty()) return absl::OkStatus();
    attempt.embedders.TakeFromCache(schema(), slots);
    return Embed(embed::Kind::kQuery, slots);
  }

  const Attempt& attempt;
  const store::Schema source = operations::SourceOf(attempt.lease.job().copy());
  const bool embeds = attempt.lease.job().copy().embeds();
};

}  // namespace nearbound::copy
