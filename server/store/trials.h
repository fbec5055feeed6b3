// A collection's one trial, inside a write.
#pragma once

#include <string_view>

#include "nearbound/v1/feedback.pb.h"
#include "server/store/collections.h"

namespace nearbound {

// The running trial or the last one; without a state if there has been none.
absl::StatusOr<v1::ModelTrial> TrialOf(const store::Head& head);

// Once it has ended, it also goes into its candidate's description.
absl::Status SaveTrial(store::Connection& db, store::Head& head,
                       v1::ModelTrial& trial);

// Does nothing unless one is running.
absl::Status StopTrial(store::Connection& db, store::Head& head,
                       std::string_view reason);

}  // namespace nearbound
