#include "training/gate/score_models.h"

#include "base/status.h"
#include "training/clicks/interpret.h"
#include "training/gate/evaluator.h"
#include "training/gate/gate.h"

namespace nearbound::learner {
namespace {

// Where results are predicted, each model changes the predictions a little, and
// with them the live model's score. Its gain is added to one score instead.
Estimate OnOneScale(const PerContender<Estimate>& own, const Estimate& live) {
  return live - (own[kLive] - own[kCandidate]);
}

absl::StatusOr<ModelScores> Score(const Examples& examples,
                                  const Baselines& baselines, size_t count,
                                  const ModelLoader& load,
                                  const Workers& workers,
                                  const Examples* other_rows) {
  ASSIGN_OR_RETURN(const Interpretation known,
                   Interpret(examples, baselines, workers));
  const Supervision& usable = known.supervision;
  ASSIGN_OR_RETURN(
      const Evaluator evaluator,
      Evaluator::Make(examples, baselines, HoldOut(examples, usable).withheld,
                      usable, GateLimits(examples.size()), workers));
  if (evaluator.query_count() == 0) {
    return FailedPrecondition(
        "no query with a known match is held out, so there is nothing to score "
        "the models on; add judgements or feedback, or name a label field");
  }
  ASSIGN_OR_RETURN(
      const Assessment live,
      evaluator.Assess(RankerOf(*baselines.live, examples), workers));

  ModelScores scores{evaluator.measure(), evaluator.query_count()};
  for (size_t i = 0; i < count; ++i) {
    ASSIGN_OR_RETURN(const auto model, load(i));
    Assessment own = live;
    if (other_rows != nullptr ||
        model->parameters() != baselines.live->parameters()) {
      ASSIGN_OR_RETURN(
          own,
          evaluator.Assess(
              RankerOf(*model, other_rows != nullptr ? *other_rows : examples),
              workers));
    }
    const Estimate& base = live.scores[kLive];
    ModelScores::Entry& entry = scores.entries.emplace_back();
    entry.score = OnOneScale(own.scores, base).ToInterval(0, 1);
    entry.gain = GainInterval(own.scores[kCandidate] - own.scores[kLive], base);
    if (own.first_hits && live.first_hits) {
      entry.first_hit = OnOneScale(*own.first_hits, (*live.first_hits)[kLive])
                            .ToInterval(0, 1);
    }
  }
  return scores;
}

}  // namespace
}  // namespace nearbound::learner

namespace nearbound {

absl::StatusOr<ModelScores> ScoreModels(const Examples& examples,
                                        const Baselines& baselines,
                                        size_t count, const ModelLoader& load,
                                        const Workers& workers,
                                        const Examples* other_rows) {
  return learner::Score(examples, baselines, count, load, workers, other_rows);
}

}  // namespace nearbound
