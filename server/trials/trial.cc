#include "server/trials/trial.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "nearbound/v1/judgements.pb.h"
#include "server/jobs/queue.h"
#include "server/store/judgements.h"
#include "server/store/models.h"
#include "server/store/records.h"
#include "training/feedback/sequential_test.h"

namespace nearbound {
namespace {

Tally FromProto(const v1::ModelTrial::Tally& tally) {
  return {tally.wins(), tally.losses(), tally.ties()};
}

std::string Explain(const v1::ModelTrial& trial) {
  const int candidate = trial.candidate_version();
  const int live = trial.live_version();
  std::string text;
  switch (trial.state()) {
    case v1::ModelTrial::WON:
      text = absl::StrFormat("Model %d beat model %d.", candidate, live);
      break;
    case v1::ModelTrial::LOST:
      text = absl::StrFormat("Model %d lost to model %d.", candidate, live);
      break;
    case v1::ModelTrial::DRAWN:
      text = absl::StrFormat("Model %d did as well as model %d, and no better.",
                             candidate, live);
      break;
    default:
      text = absl::StrFormat(
          "Model %d is on trial against model %d. To settle it, judge "
          "suggested pairs, or interleave searches and send their clicks.",
          candidate, live);
  }
  for (const auto& [tally, what] :
       {std::pair(&trial.judged(), "judged queries"),
        {&trial.clicked(), "interleaved searches"}}) {
    if (const int64_t all =
            int64_t{tally->wins()} + tally->losses() + tally->ties();
        all > 0) {
      absl::StrAppendFormat(&text, " Of %d %s, it won %d and lost %d.", all,
                            what, tally->wins(), tally->losses());
    }
  }
  return text;
}

}  // namespace

absl::StatusOr<v1::ModelTrial> StartTrial(store::Connection& db,
                                          store::Head& head,
                                          int64_t candidate) {
  RETURN_IF_ERROR(
      store::ReadModel(db, head, candidate, store::ModelFile::kOmit).status());
  if (candidate == head.live_model) {
    return FailedPrecondition(
        "model %d is the live one. Name another to put on trial against it.",
        candidate);
  }
  RETURN_IF_ERROR(StopTrial(
      db, head, absl::StrFormat("model %d went on trial", candidate)));
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  v1::ModelTrial trial;
  trial.set_id(head.version);
  trial.set_candidate_version(candidate);
  trial.set_live_version(head.live_model);
  trial.set_start_time(FormatTime(now));
  RETURN_IF_ERROR(WeighTrial(db, head, trial));
  return trial;
}

absl::StatusOr<bool> OfferForTrial(store::Connection& db, store::Head& head,
                                   int64_t candidate) {
  ASSIGN_OR_RETURN(const v1::ModelTrial last, TrialOf(head));
  const bool awaits_activation = last.state() == v1::ModelTrial::WON &&
                                 last.live_version() == head.live_model &&
                                 last.job() == head.last_job;
  if (awaits_activation || (head.running_trial != 0 &&
                            last.evidence_for() > last.evidence_against())) {
    return false;
  }
  RETURN_IF_ERROR(StartTrial(db, head, candidate).status());
  return true;
}

void AddOutcome(int credit, int count, v1::ModelTrial::Tally& tally) {
  if (credit > 0) tally.set_wins(tally.wins() + count);
  if (credit < 0) tally.set_losses(tally.losses() + count);
  if (credit == 0) tally.set_ties(tally.ties() + count);
}

absl::Status WeighTrial(store::Connection& db, store::Head& head,
                        v1::ModelTrial& trial) {
  const auto evidence =
      TrialEvidence::Of(FromProto(trial.judged()), FromProto(trial.clicked()));
  constexpr v1::ModelTrial::State kStates[] = {
      v1::ModelTrial::RUNNING, v1::ModelTrial::WON, v1::ModelTrial::LOST,
      v1::ModelTrial::DRAWN};
  trial.set_state(kStates[static_cast<int>(evidence.outcome)]);
  trial.set_evidence_for(evidence.for_candidate);
  trial.set_evidence_against(evidence.against_candidate);
  trial.set_explanation(Explain(trial));
  if (evidence.outcome == TrialOutcome::kWon) {
    ASSIGN_OR_RETURN(const int64_t job, QueueActivation(db, head, trial));
    trial.set_job(job);
  }
  return SaveTrial(db, head, trial);
}

absl::Status RecountJudgements(store::Connection& db, store::Head& head) {
  if (head.running_trial == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(v1::ModelTrial trial, TrialOf(head));
  struct Side {
    int64_t answers = 0;
    int64_t similar = 0;
  };
  // By query, the live model's side and the candidate's. Several judges of one
  // query make one outcome, as their answers are not independent.
  absl::flat_hash_map<uint64_t, std::array<Side, 2>> queries;
  RETURN_IF_ERROR(store::VisitJudgementsSince(
      db, head.uid, head.running_trial, v1::Judgement::TRIAL,
      [&](const store::JudgementRow& row) {
        const bool of_candidate = row.model == trial.candidate_version();
        if (row.verdict == store::Verdict::kTriplet ||
            (!of_candidate && row.model != trial.live_version()))
          return;
        Side& side = queries[row.all_ends[0].key()][of_candidate];
        ++side.answers;
        side.similar += row.verdict == store::Verdict::kSimilar;
      }));
  trial.clear_judged();
  for (const auto& [query, sides] : queries) {
    const auto& [live, candidate] = sides;
    if (live.answers == 0 || candidate.answers == 0) continue;
    const int64_t lead =
        candidate.similar * live.answers - live.similar * candidate.answers;
    AddOutcome(std::clamp<int64_t>(lead, -1, 1), 1, *trial.mutable_judged());
  }
  return WeighTrial(db, head, trial);
}

}  // namespace nearbound
