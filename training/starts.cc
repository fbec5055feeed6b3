#include "training/starts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/status.h"
#include "training/decompositions.h"
#include "training/neighbors.h"

namespace nearbound::learner {
namespace {

constexpr size_t kSampleRows = 12'000;
constexpr size_t kCovarianceRows = 4096;

// Column k of the result is feature k, times factor(k).
template <typename Factor>
Matrix LeadingFeatures(size_t features, size_t count, const Factor& factor) {
  Matrix directions(features, count);
  for (size_t k = 0; k < count; ++k) directions[k][k] = factor(k);
  return directions;
}

// The mean of (x − y)ᵀ(x − y) over sampled rows x and their nearest rows y, as
// `directions` ranks them.
absl::StatusOr<Matrix> NeighborScatter(const Matrix& sample,
                                       const Matrix& directions,
                                       const Workers& workers) {
  constexpr size_t kAnchors = 2000;
  constexpr size_t kNeighbors = 8;
  Matrix embedded = Product(sample, directions);
  for (size_t i = 0; i < embedded.rows; ++i) Normalize(embedded[i], 1);
  ASSIGN_OR_RETURN(const auto nearest,
                   NearestRows(embedded, std::min(kAnchors, sample.rows),
                               kNeighbors, workers));
  const size_t each = nearest.front().size();
  Matrix scatter(sample.columns, sample.columns);
  Matrix differences(nearest.size(), sample.columns);
  for (size_t n = 0; n < each; ++n) {
    RETURN_IF_ERROR(workers.Check());
    for (size_t i = 0; i < nearest.size(); ++i) {
      std::ranges::transform(sample[i], sample[nearest[i][n]],
                             differences[i].begin(), std::minus());
    }
    AddTransposedProduct(differences, differences, scatter);
  }
  Scale(scatter.values,
        1.0F / static_cast<float>(std::max<size_t>(each * nearest.size(), 1)));
  return scatter;
}

// Near neighbours mostly mean the same thing, so the ways in which they differ
// are mostly noise. This whitens those differences and keeps the directions in
// which the items vary most beyond them. Better neighbours then give a better
// second round.
absl::StatusOr<Matrix> NeighborDirections(const Features& features,
                                          const Matrix& sample,
                                          Matrix directions,
                                          const Workers& workers) {
  constexpr float kShrinkage = 0.5F;
  // The power of a direction's signal-to-noise ratio that weights it.
  constexpr float kEmphasis = 0.15F;
  const size_t size = sample.columns;
  const MatrixView some =
      sample.view().Rows(0, std::min(sample.rows, kCovarianceRows));
  Matrix total = TransposedProduct(some, some);
  Scale(total.values, 1.0F / static_cast<float>(some.rows));
  for (int round = 0; round < 2; ++round) {
    ASSIGN_OR_RETURN(Matrix scatter,
                     NeighborScatter(sample, directions, workers));
    // Shrinks towards equal noise in every direction of the input.
    float noise = 0;
    for (size_t k = 0; k < size; ++k) {
      noise += scatter[k][k] / (features.gains[k] * features.gains[k]);
    }
    for (size_t k = 0; k < size; ++k) {
      scatter[k][k] += kShrinkage * noise / static_cast<float>(size) *
                           features.gains[k] * features.gains[k] +
                       1e-3F * total[k][k] + 1e-12F;
    }
    const Eigensystem system = GeneralizedEigensystem(total, scatter);
    for (size_t k = 0; k < directions.columns; ++k) {
      const float emphasis = std::pow(system.values[k], kEmphasis);
      for (size_t j = 0; j < size; ++j) {
        directions[j][k] = system.vectors[j][k] * emphasis;
      }
    }
  }
  return directions;
}

// Spreads the directions evenly over the outputs. The restriction and the
// index's codes both treat every coordinate alike.
Matrix Rotated(const Matrix& directions, size_t outputs, Random& random) {
  return Product(directions, Transposed(Orthonormalized(GaussianMatrix(
                                 outputs, directions.columns, 1, random))));
}

// Copies of a column differ in scale, or they would learn alike for ever.
Matrix CoordinateWeights(size_t features, size_t outputs) {
  Matrix weights(features, outputs);
  for (size_t k = 0; k < std::max(features, outputs); ++k) {
    const size_t copy = k / features;
    weights[k % features][k % outputs] = 1 / std::sqrt(1.0F + copy);
  }
  return weights;
}

absl::StatusOr<Matrix> StartingWeights(const Features& features,
                                       const Matrix& sample,
                                       const Recipe& recipe, Random& random,
                                       const Workers& workers) {
  const size_t outputs = recipe.output_dimension;
  if (recipe.start == Start::kCoordinates) {
    return CoordinateWeights(sample.columns, outputs);
  }
  Matrix directions = LeadingFeatures(
      sample.columns, std::min(sample.columns, outputs), [&](size_t k) {
        return recipe.start == Start::kPlain
                   ? features.gains[0] / features.gains[k]
                   : 1;
      });
  if (recipe.start == Start::kNeighbors) {
    ASSIGN_OR_RETURN(
        directions,
        NeighborDirections(features, sample, std::move(directions), workers));
  }
  Matrix weights = Rotated(directions, outputs, random);
  const MatrixView few =
      sample.view().Rows(0, std::min<size_t>(sample.rows, 512));
  Scale(weights.values,
        static_cast<float>(std::sqrt(outputs) /
                           TypicalLength(Product(few, weights))));
  return weights;
}

}  // namespace

Starts::Starts(const Examples& examples, std::vector<uint32_t> rows,
               bool normalize_input, uint64_t seed)
    : examples_(examples), normalize_input_(normalize_input), seed_(seed) {
  Random random(seed);
  sample_ = SampleOf(std::move(rows), kSampleRows, random);
}

absl::StatusOr<const Features*> Starts::FeaturesFor(
    const FeatureSettings& settings, const Workers& workers) {
  const std::pair key(settings.scale_columns, settings.principal);
  if (!features_.contains(key)) {
    Random random(seed_ + 1);
    const auto sample =
        std::span(sample_).first(std::min(sample_.size(), kCovarianceRows));
    ASSIGN_OR_RETURN(
        Features features,
        MakeFeatures(examples_, sample, settings, random, workers));
    features_.emplace(key, std::move(features));
  }
  return &features_.at(key);
}

absl::StatusOr<const StartingPoint*> Starts::For(const Recipe& recipe,
                                                 const Workers& workers) {
  const std::tuple key(recipe.start, recipe.scale_columns,
                       recipe.output_dimension);
  if (!points_.contains(key)) {
    StartingPoint point;
    ASSIGN_OR_RETURN(
        point.features,
        FeaturesFor({.normalize_input = normalize_input_,
                     .scale_columns = recipe.scale_columns,
                     .principal = recipe.start != Start::kCoordinates},
                    workers));
    Matrix sample = Gather(point.features->rows, sample_);
    LimitLengths(sample);
    Random random(seed_ + 2);
    ASSIGN_OR_RETURN(point.weights, StartingWeights(*point.features, sample,
                                                    recipe, random, workers));
    points_.emplace(key, std::move(point));
  }
  return &points_.at(key);
}

}  // namespace nearbound::learner
