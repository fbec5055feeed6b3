// The course of a trial. Each step is part of a write to its collection, so a
// trial survives restarts and every replica has the same one.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "server/store/trials.h"

namespace nearbound {

// Stops any that is running.
absl::StatusOr<v1::ModelTrial> StartTrial(store::Connection& db,
                                          store::Head& head, int64_t candidate);

// Starts one for a newly trained model, unless the running trial's candidate is
// ahead: frequent training must not keep every trial from ending. Returns
// whether it did.
absl::StatusOr<bool> OfferForTrial(store::Connection& db, store::Head& head,
                                   int64_t candidate);

// Adds `count` outcomes with the sign of `credit`.
void AddOutcome(int credit, int count, v1::ModelTrial::Tally& tally);

// Saves the running trial's new tallies, and ends it if they are enough. A job
// is queued to activate a winner.
absl::Status WeighTrial(store::Connection& db, store::Head& head,
                        v1::ModelTrial& trial);

// The same with the judged tally taken anew from the stored judgements, so that
// a withdrawn or corrected answer counts as such.
absl::Status RecountJudgements(store::Connection& db, store::Head& head);

}  // namespace nearbound
