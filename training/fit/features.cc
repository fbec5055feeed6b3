#include "training/fit/features.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/status.h"
#include "training/decompositions.h"

namespace nearbound::learner {
namespace {

constexpr size_t kRowsForColumnStatistics = 2048;

struct ColumnStatistics {
  double mean = 0;
  double deviation = 0;
};

// Of the values clipped to twice their central 90%. A column that is constant
// there, such as a rare flag, is taken as it is.
ColumnStatistics ClippedStatistics(std::span<float> values) {
  const float low = Quantile(values, 0.05);
  const float high = Quantile(values, 0.95);
  if (const float slack = (high - low) / 2; slack > 0) {
    for (float& value : values) {
      value = std::clamp(value, low - slack, high + slack);
    }
  }
  ColumnStatistics statistics;
  for (const float value : values) statistics.mean += value;
  statistics.mean /= static_cast<double>(values.size());
  double squares = 0;
  for (const float value : values) {
    squares += (value - statistics.mean) * (value - statistics.mean);
  }
  statistics.deviation =
      std::sqrt(squares / static_cast<double>(values.size()));
  return statistics;
}

float Bounded(double scale) {
  return static_cast<float>(std::min<double>(scale, kMaxMagnitude));
}

absl::StatusOr<Matrix> EmbedWith(ModelParameters parameters,
                                 const MatrixView& rows) {
  ASSIGN_OR_RETURN(const auto model, Model::Create(std::move(parameters)));
  return Embed(*model, rows);
}

absl::StatusOr<ModelParameters> FitScaling(const MatrixView& sample,
                                           const FeatureSettings& settings) {
  ModelParameters scaling{.input_dimension = static_cast<size_t>(sample.cols()),
                          .normalize_input = settings.normalize_input};
  ASSIGN_OR_RETURN(Matrix columns, EmbedWith(scaling, sample));
  columns.transposeInPlace();
  for (Eigen::Index j = 0; j < columns.rows(); ++j) {
    const auto [mean, deviation] = ClippedStatistics(Row(columns, j));
    // Variation in a float's last bit is rounding, not signal.
    const bool varies = deviation > 1e-7 * std::abs(mean);
    const double scale = settings.scale_columns ? 1 / deviation : 1;
    scaling.center.push_back(settings.center ? static_cast<float>(mean) : 0);
    scaling.scale.push_back(varies || !settings.scale_columns ? Bounded(scale)
                                                              : 0);
  }
  if (!settings.scale_columns) {
    ASSIGN_OR_RETURN(const Matrix centered, EmbedWith(scaling, sample));
    std::ranges::fill(scaling.scale, Bounded(std::sqrt(sample.cols()) /
                                             TypicalLength(centered)));
  }
  return scaling;
}

// Up to `count` leading eigenvectors of sampleᵀ · sample. A wider sample is
// first narrowed by subspace iteration, whose cost is linear in the width.
absl::StatusOr<Eigensystem> PrincipalComponents(const Matrix& sample,
                                                size_t count, Random& random,
                                                const Workers& workers) {
  if (sample.cols() <= count) {
    return SymmetricEigensystem(TransposedProduct(sample, sample));
  }
  Matrix narrow = GaussianMatrix(sample.rows(), count, 1, random);
  Matrix basis;
  for (int round = 0; round < 2; ++round) {
    RETURN_IF_ERROR(workers.Check());
    basis = Orthonormalized(TransposedProduct(sample, narrow));
    RETURN_IF_ERROR(workers.Check());
    narrow = Product(sample, basis);
  }
  Eigensystem system = SymmetricEigensystem(TransposedProduct(narrow, narrow));
  system.vectors = Product(basis, system.vectors);
  return system;
}

void SetProjection(const Eigensystem& components, const Matrix& sample,
                   Features& features) {
  const RowVector& variances = components.values;
  // Smaller variances are within the rounding error of the largest.
  const float noise = variances[0] * 1e-6F;
  const size_t kept = std::max<size_t>(1, (variances.array() > noise).count());
  features.gains.setOnes(kept);
  if (noise > 0) {
    features.gains = (variances.head(kept) / variances[0]).array().pow(-0.25F);
  }
  features.projection =
      components.vectors.leftCols(kept) * features.gains.asDiagonal();
  const Matrix few =
      Product(sample.topRows(std::min<size_t>(sample.rows(), 512)),
              features.projection);
  const float factor = Bounded(std::sqrt(kept) / TypicalLength(few));
  features.projection *= factor;
  features.gains *= factor;
}

}  // namespace

absl::StatusOr<Features> MakeFeatures(const Examples& examples,
                                      std::span<const uint32_t> sample,
                                      const FeatureSettings& settings,
                                      Random& random, const Workers& workers) {
  const auto vectors = VectorsOf(examples);
  const Matrix raw = Gather(vectors, sample);
  Features features{.gains = RowVector::Ones(examples.dimension)};
  ASSIGN_OR_RETURN(
      features.scaling,
      FitScaling(raw.topRows(std::min(sample.size(), kRowsForColumnStatistics)),
                 settings));
  ModelParameters whole = features.scaling;
  if (settings.components > 0) {
    ASSIGN_OR_RETURN(Matrix scaled, EmbedWith(features.scaling, raw));
    LimitLengths(scaled);
    ASSIGN_OR_RETURN(
        const Eigensystem components,
        PrincipalComponents(scaled, settings.components, random, workers));
    SetProjection(components, scaled, features);
    whole.weights = ToVector(features.projection);
  }

  ASSIGN_OR_RETURN(const auto model, Model::Create(std::move(whole)));
  features.rows.resize(vectors.rows(), model->output_dimension());
  RETURN_IF_ERROR(workers.ParallelFor(
      vectors.rows(), 480, [&](size_t begin, size_t end, int) {
        // No gradient of so wild a value is worth having, and its square would
        // overflow.
        features.rows.middleRows(begin, end - begin) =
            Embed(*model, vectors.middleRows(begin, end - begin))
                .cwiseMax(-1e4F)
                .cwiseMin(1e4F);
      }));
  return features;
}

}  // namespace nearbound::learner
