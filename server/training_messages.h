// Translates between the learner's types and the API's.
#pragma once

#include "absl/status/statusor.h"
#include "metric/model.h"
#include "nearbound/v1/models.pb.h"
#include "training/gate/evaluate.h"
#include "training/gate/score_models.h"
#include "training/options.h"
#include "training/report.h"

namespace nearbound {

// InvalidArgument names the field that is out of range or at odds with another.
absl::StatusOr<TrainingOptions> FromProto(const v1::TrainingOptions& message);

v1::TrainingReport ToProto(const TrainingReport& report);
// `versions` are those of the scores' entries.
v1::ScoreModelsResponse ToProto(const ModelScores& scores,
                                std::span<const int64_t> versions);

v1::Evaluation ToProto(const Evaluation& evaluation);

}  // namespace nearbound
