#include "server/training_messages.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/status.h"
#include "server/store/model_records.h"

namespace nearbound {
namespace {

constexpr std::array kLosses = {
    std::pair(Loss::kContrastive, v1::LOSS_CONTRASTIVE),
    std::pair(Loss::kTriplet, v1::LOSS_TRIPLET),
    std::pair(Loss::kNPair, v1::LOSS_N_PAIR),
    std::pair(Loss::kProxyAnchor, v1::LOSS_PROXY_ANCHOR),
    std::pair(Loss::kNeighborhood, v1::LOSS_NEIGHBORHOOD)};

constexpr std::array kHeads = {std::pair(Head::kDiagonal, v1::HEAD_DIAGONAL),
                               std::pair(Head::kLinear, v1::HEAD_LINEAR),
                               std::pair(Head::kResidual, v1::HEAD_RESIDUAL)};

constexpr std::array kStarts = {
    std::pair(Start::kWhitened, v1::START_WHITENED),
    std::pair(Start::kPlain, v1::START_PLAIN),
    std::pair(Start::kCoordinates, v1::START_COORDINATES),
    std::pair(Start::kNeighbors, v1::START_NEIGHBORS),
    std::pair(Start::kPairs, v1::START_PAIRS)};

constexpr std::array kVerdicts = {
    std::pair(Verdict::kBetter, v1::VERDICT_BETTER),
    std::pair(Verdict::kNotBetter, v1::VERDICT_NOT_BETTER),
    std::pair(Verdict::kNotEnoughEvidence, v1::VERDICT_NOT_ENOUGH_EVIDENCE)};

constexpr std::array kMeasures = {
    std::pair(Measure::kNdcg, v1::MEASURE_NDCG),
    std::pair(Measure::kEstimatedNdcg, v1::MEASURE_ESTIMATED_NDCG),
    std::pair(Measure::kSimilarRank, v1::MEASURE_SIMILAR_RANK)};

template <typename Ours, typename Theirs, size_t kSize>
using Table = std::array<std::pair<Ours, Theirs>, kSize>;

template <typename Ours, typename Theirs, size_t kSize>
Theirs Encode(const Table<Ours, Theirs, kSize>& table, Ours value) {
  return std::ranges::find(table, value, &std::pair<Ours, Theirs>::first)
      ->second;
}

// Unset for the enum's zero. A client can send any other number.
template <typename Ours, typename Theirs, size_t kSize>
absl::StatusOr<std::optional<Ours>> Decode(
    const Table<Ours, Theirs, kSize>& table, Theirs value, const char* field) {
  if (value == 0) return std::optional<Ours>();
  for (const auto& [ours, theirs] : table) {
    if (theirs == value) return std::optional(ours);
  }
  return InvalidArgument(
      "the training option %s is %d, which this server does not know; choose "
      "one of its named values, or leave it out",
      field, static_cast<int>(value));
}

// Applies `X` to each setting that is an optional number or flag on both sides.
// clang-format off
#define NEARBOUND_PLAIN_SETTINGS(X) \
  X(p) X(omega) X(output_dimension) \
  X(hidden_units) X(scale_columns) X(normalize) \
  X(deviation) X(similar_margin) X(dissimilar_margin) \
  X(sharpness) X(label_doubt) X(regularization) \
  X(input_noise) X(learning_rate) X(steps) \
  X(batch_size) X(merge_groups) X(batch_negative_weight) \
  X(neighbor_share) X(shrinkage) X(emphasis) \
  X(hard_negatives) X(localize) X(dot_product)
// clang-format on

v1::TrainingOptions ToProto(const Recipe& recipe, uint64_t seed) {
  v1::TrainingOptions message;
  message.set_seed(seed);
  message.set_loss(Encode(kLosses, recipe.loss));
  message.set_restriction(Encode(kRestrictions, recipe.restriction));
  message.set_head(Encode(kHeads, recipe.head));
  message.set_start(Encode(kStarts, recipe.start));
  const TrainingOptions options = PinAll(recipe, seed);
#define NEARBOUND_WRITE(name) \
  if (options.name) message.set_##name(*options.name);
  NEARBOUND_PLAIN_SETTINGS(NEARBOUND_WRITE)
#undef NEARBOUND_WRITE
  return message;
}

v1::Interval ToProto(const Interval& interval) {
  v1::Interval message;
  message.set_value(interval.value);
  message.set_low(interval.low);
  message.set_high(interval.high);
  return message;
}

v1::ModelScore ToProto(const ModelScore& score) {
  v1::ModelScore message;
  if (score.score) *message.mutable_score() = ToProto(*score.score);
  if (score.first_hit) *message.mutable_first_hit() = ToProto(*score.first_hit);
  if (score.auc) message.set_auc(*score.auc);
  for (const RocPoint& point : score.roc) {
    v1::RocPoint& out = *message.add_roc();
    out.set_false_positive_rate(point.false_positive_rate);
    out.set_true_positive_rate(point.true_positive_rate);
  }
  const auto& [bin_width, similar, dissimilar, start] = score.histogram;
  v1::DistanceHistogram& histogram = *message.mutable_histogram();
  histogram.set_start(start);
  histogram.set_bin_width(bin_width);
  histogram.mutable_similar()->Add(similar.begin(), similar.end());
  histogram.mutable_dissimilar()->Add(dissimilar.begin(), dissimilar.end());
  return message;
}

v1::TrainingCounts ToProto(const TrainingCounts& counts) {
  v1::TrainingCounts message;
  message.set_items(counts.items);
  message.set_pairs(counts.pairs);
  message.set_triplets(counts.triplets);
  message.set_labelled_items(counts.labelled_items);
  message.set_held_out_anchors(counts.held_out_anchors);
  message.set_held_out_judgements(counts.held_out_judgements);
  message.set_skipped_judgements(counts.skipped_judgements);
  message.set_contradictory_judgements(counts.contradictory_judgements);
  message.set_searches(counts.searches);
  message.set_clicks(counts.clicks);
  message.set_stray_clicks(counts.stray_clicks);
  return message;
}

}  // namespace

absl::StatusOr<TrainingOptions> FromProto(const v1::TrainingOptions& message) {
  TrainingOptions options{.seed = message.seed()};
  ASSIGN_OR_RETURN(options.loss, Decode(kLosses, message.loss(), "loss"));
  ASSIGN_OR_RETURN(options.restriction,
                   Decode(kRestrictions, message.restriction(), "restriction"));
  ASSIGN_OR_RETURN(options.head, Decode(kHeads, message.head(), "head"));
  ASSIGN_OR_RETURN(options.start, Decode(kStarts, message.start(), "start"));
#define NEARBOUND_READ(name) \
  if (message.has_##name()) options.name = message.name();
  NEARBOUND_PLAIN_SETTINGS(NEARBOUND_READ)
#undef NEARBOUND_READ
  RETURN_IF_ERROR(options.Validate());
  return options;
}

v1::TrainingReport ToProto(const TrainingReport& report) {
  v1::TrainingReport message;
  message.set_verdict(Encode(kVerdicts, report.verdict));
  message.set_explanation(report.explanation);
  *message.mutable_recipe() = ToProto(report.recipe, report.seed);
  message.set_measure(Encode(kMeasures, report.measure));
  *message.mutable_raw() = ToProto(report.raw);
  *message.mutable_live() = ToProto(report.live);
  *message.mutable_candidate() = ToProto(report.candidate);
  if (report.gain) *message.mutable_gain() = ToProto(*report.gain);
  message.set_live_version(report.live_version);
  for (const LossPoint& point : report.loss_curve) {
    v1::LossPoint& out = *message.add_loss_curve();
    out.set_step(point.step);
    out.set_loss(point.loss);
  }
  for (const Trial& trial : report.trials) {
    v1::Trial& out = *message.add_trials();
    *out.mutable_recipe() = ToProto(trial.recipe, report.seed);
    out.set_validation_score(trial.validation_score);
  }
  *message.mutable_counts() = ToProto(report.counts);
  message.set_prediction_error(report.prediction_error);
  message.set_unjudged_share(report.unjudged_share);
  if (report.keyword_weight) message.set_keyword_weight(*report.keyword_weight);
  return message;
}

v1::ScoreModelsResponse ToProto(const ModelScores& scores,
                                std::span<const int64_t> versions) {
  v1::ScoreModelsResponse message;
  message.set_measure(Encode(kMeasures, scores.measure));
  message.set_query_count(scores.query_count);
  for (size_t i = 0; const ModelScores::Entry& entry : scores.entries) {
    v1::ScoredModel& model = *message.add_models();
    model.set_version(versions[i++]);
    *model.mutable_score() = ToProto(entry.score);
    *model.mutable_gain() = ToProto(entry.gain);
    if (entry.first_hit) *model.mutable_first_hit() = ToProto(*entry.first_hit);
  }
  return message;
}

v1::Evaluation ToProto(const Evaluation& evaluation) {
  v1::Evaluation message;
  message.set_k(static_cast<int32_t>(evaluation.k));
  message.set_query_count(evaluation.query_count);
  if (evaluation.precision_at_k) {
    message.set_precision_at_k(*evaluation.precision_at_k);
  }
  if (evaluation.recall_at_k) message.set_recall_at_k(*evaluation.recall_at_k);
  if (evaluation.knn_error) message.set_knn_error(*evaluation.knn_error);
  message.set_similar_pair_count(evaluation.similar_pair_count);
  message.set_dissimilar_pair_count(evaluation.dissimilar_pair_count);
  if (evaluation.auc) message.set_auc(*evaluation.auc);
  return message;
}

}  // namespace nearbound
