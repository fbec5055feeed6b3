// The settings of a fit. proto/nearbound/v1/training.proto describes each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "metric/distance.h"

namespace nearbound {

enum class Loss { kContrastive, kTriplet, kNPair, kProxyAnchor, kNeighborhood };
enum class Head { kDiagonal, kLinear, kResidual };
enum class Start { kWhitened, kPlain, kCoordinates, kNeighbors, kPairs };

// A localized model holds a square matrix, and a wider one would not fit in a
// request.
inline constexpr size_t kMaxLocalizedDimension = 3072;

// Everything that decides one fit, apart from the data and the seed.
struct Recipe {
  Loss loss = Loss::kNPair;
  Restriction restriction = Restriction::kSigmoid;
  int p = 2;
  float omega = 1;
  Head head = Head::kLinear;
  int output_dimension = 128;
  int hidden_units = 128;
  Start start = Start::kNeighbors;
  float shrinkage = 0.5F;
  float emphasis = 0.15F;
  bool scale_columns = false;
  bool normalize = true;
  float deviation = 0.5F;
  // Where unset, a fit derives them from the typical distance at its start.
  std::optional<float> similar_margin;
  std::optional<float> dissimilar_margin;
  float sharpness = 12;
  float label_doubt = 0;
  float regularization = 1;
  float input_noise = 0;
  float learning_rate = 0.03F;
  int steps = 400;
  int batch_size = 64;
  bool merge_groups = true;
  float batch_negative_weight = 0.05F;
  float neighbor_share = 0;
  int hard_negatives = 0;
  bool localize = false;
  bool dot_product = false;

  Distance distance() const {
    return {restriction, p, omega,
            dot_product ? Pooling::kDot : Pooling::kMean};
  }

  bool operator==(const Recipe&) const = default;
};

// The settings that the user has pinned. The learner chooses the others.
struct TrainingOptions {
  uint64_t seed = 0;
  std::optional<Loss> loss;
  std::optional<Restriction> restriction;
  std::optional<int> p;
  std::optional<float> omega;
  std::optional<Head> head;
  std::optional<int> output_dimension;
  std::optional<int> hidden_units;
  std::optional<Start> start;
  std::optional<float> shrinkage;
  std::optional<float> emphasis;
  std::optional<bool> scale_columns;
  std::optional<bool> normalize;
  std::optional<float> deviation;
  std::optional<float> similar_margin;
  std::optional<float> dissimilar_margin;
  std::optional<float> sharpness;
  std::optional<float> label_doubt;
  std::optional<float> regularization;
  std::optional<float> input_noise;
  std::optional<float> learning_rate;
  std::optional<int> steps;
  std::optional<int> batch_size;
  std::optional<bool> merge_groups;
  std::optional<float> batch_negative_weight;
  std::optional<float> neighbor_share;
  std::optional<int> hard_negatives;
  std::optional<bool> localize;
  std::optional<bool> dot_product;

  // Whether a setting is pinned to a value that a dot product cannot have.
  bool RulesOutDotProduct() const;

  // InvalidArgument names a setting that is out of range or at odds with
  // another.
  absl::Status Validate() const;

  // Validate(), and whether the settings suit vectors of `dimension` values.
  absl::Status ValidateFor(size_t dimension) const;

  bool operator==(const TrainingOptions&) const = default;
};

// `recipe` with the settings that `options` pins.
Recipe WithPinned(Recipe recipe, const TrainingOptions& options);

// Options that pin every setting to `recipe`'s.
TrainingOptions PinAll(const Recipe& recipe, uint64_t seed);

}  // namespace nearbound
