#pragma once

#include "absl/status/status.h"
#include "nearbound/v1/feedback.pb.h"
#include "server/store/collections.h"

namespace nearbound {

// Part of a write. Checks the feedback, logs it, and counts what belongs to the
// running trial.
absl::Status LogFeedback(
    store::Connection& db, store::Head& head,
    const google::protobuf::RepeatedPtrField<v1::Feedback>& feedback,
    v1::AddFeedbackResponse& reply);

}  // namespace nearbound
