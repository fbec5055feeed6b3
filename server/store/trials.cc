#include "server/store/trials.h"

#include "base/status.h"
#include "nearbound/v1/models.pb.h"
#include "server/store/models.h"
#include "server/store/records.h"

namespace nearbound {

absl::StatusOr<v1::ModelTrial> TrialOf(const store::Head& head) {
  v1::ModelTrial trial;
  RETURN_IF_ERROR(Decode(head.trial, trial));
  return trial;
}

absl::Status SaveTrial(store::Connection& db, store::Head& head,
                       v1::ModelTrial& trial) {
  const bool running = trial.state() == v1::ModelTrial::RUNNING;
  if (!running) {
    ASSIGN_OR_RETURN(const int64_t now, db.Now());
    trial.set_end_time(FormatTime(now));
    ASSIGN_OR_RETURN(store::ModelRow row,
                     store::ReadModel(db, head, trial.candidate_version(),
                                      store::ModelFile::kOmit));
    v1::Model description;
    RETURN_IF_ERROR(Decode(row.description, description));
    *description.mutable_trial() = trial;
    RETURN_IF_ERROR(store::UpdateDescription(db, head.uid, row.version,
                                             description.SerializeAsString()));
  }
  head.trial = trial.SerializeAsString();
  head.running_trial = running ? static_cast<int64_t>(trial.id()) : 0;
  head.trial_model = trial.candidate_version();
  return absl::OkStatus();
}

absl::Status StopTrial(store::Connection& db, store::Head& head,
                       std::string_view reason) {
  if (head.running_trial == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(v1::ModelTrial trial, TrialOf(head));
  trial.set_state(v1::ModelTrial::STOPPED);
  trial.set_explanation(absl::StrFormat(
      "The trial of model %d against model %d was stopped, as %s.",
      trial.candidate_version(), trial.live_version(), reason));
  return SaveTrial(db, head, trial);
}

}  // namespace nearbound
