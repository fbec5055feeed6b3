// What a training found. proto/nearbound/v1/training.proto describes each
// field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "training/options.h"

namespace nearbound {

enum class Verdict { kBetter, kNotBetter, kNotEnoughEvidence };
enum class Measure { kNdcg, kEstimatedNdcg, kSimilarRank };

// An estimate with its 90% confidence interval.
struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

struct RocPoint {
  float false_positive_rate = 0;
  float true_positive_rate = 0;
};

struct DistanceHistogram {
  float bin_width = 0;
  std::vector<int32_t> similar;
  std::vector<int32_t> dissimilar;
  float start = 0;
};

struct ModelScore {
  std::optional<Interval> score;
  std::optional<Interval> first_hit;
  std::optional<double> auc;
  std::vector<RocPoint> roc;
  DistanceHistogram histogram;
};

struct LossPoint {
  int step = 0;
  float loss = 0;
};

struct Trial {
  Recipe recipe;
  double validation_score = 0;
};

struct TrainingCounts {
  size_t items = 0;
  size_t pairs = 0;
  size_t triplets = 0;
  size_t labelled_items = 0;
  size_t held_out_anchors = 0;
  size_t held_out_judgements = 0;
  // Train counts those between equal vectors; its caller adds its own.
  size_t skipped_judgements = 0;
  size_t contradictory_judgements = 0;
  size_t searches = 0;
  size_t clicks = 0;
  size_t stray_clicks = 0;
};

struct TrainingReport {
  Verdict verdict = Verdict::kNotEnoughEvidence;
  std::string explanation;
  Recipe recipe;
  uint64_t seed = 0;
  Measure measure = Measure::kNdcg;
  bool by_clicks = false;  // Whether the measure mostly rests on clicks.
  ModelScore raw;
  ModelScore live;
  ModelScore candidate;
  std::optional<Interval> gain;
  double prediction_error = 0;
  int64_t live_version = 0;
  std::vector<LossPoint> loss_curve;
  std::vector<Trial> trials;
  TrainingCounts counts;
  double unjudged_share = 0;
  std::optional<float> keyword_weight;
};

}  // namespace nearbound
