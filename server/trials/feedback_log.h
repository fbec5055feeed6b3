#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "nearbound/v1/feedback.pb.h"
#include "server/store/collections.h"

namespace nearbound {

struct LoggedSearch {
  std::optional<int64_t> model;  // None if it was interleaved.
  bool is_new;
  bool is_newly_clicked;
};

// Part of a write. Checks the feedback, logs it, and counts what belongs to the
// running trial.
absl::StatusOr<std::vector<LoggedSearch>> LogFeedback(
    store::Connection& db, store::Head& head,
    const google::protobuf::RepeatedPtrField<v1::Feedback>& feedback,
    v1::AddFeedbackResponse& reply);

}  // namespace nearbound
