#include "training/features.h"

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

absl::StatusOr<Matrix> EmbedWith(ModelParameters parameters, MatrixView rows) {
  ASSIGN_OR_RETURN(const auto model, Model::Create(std::move(parameters)));
  return Embed(*model, rows);
}

absl::StatusOr<ModelParameters> FitScaling(MatrixView sample,
                                           const FeatureSettings& settings) {
  ModelParameters scaling{.input_dimension = sample.columns,
                          .normalize_input = settings.normalize_input};
  ASSIGN_OR_RETURN(Matrix columns, EmbedWith(scaling, sample));
  columns = Transposed(columns);
  for (size_t j = 0; j < columns.rows; ++j) {
    const auto [mean, deviation] = ClippedStatistics(columns[j]);
    // Variation in a float's last bit is rounding, not signal.
    const bool varies = deviation > 1e-7 * std::abs(mean);
    const double scale = settings.scale_columns ? 1 / deviation : 1;
    scaling.center.push_back(static_cast<float>(mean));
    scaling.scale.push_back(varies || !settings.scale_columns ? Bounded(scale)
                                                              : 0);
  }
  if (!settings.scale_columns) {
    ASSIGN_OR_RETURN(const Matrix centered, EmbedWith(scaling, sample));
    Scale(scaling.scale,
          Bounded(std::sqrt(sample.columns) / TypicalLength(centered)));
  }
  return scaling;
}

// The leading eigenvectors of sampleᵀ · sample. A wide sample is first narrowed
// by subspace iteration, whose cost is linear in the width.
absl::StatusOr<Eigensystem> PrincipalComponents(const Matrix& sample,
                                                Random& random,
                                                const Workers& workers) {
  if (sample.columns <= kMaxComponents) {
    return SymmetricEigensystem(TransposedProduct(sample, sample));
  }
  Matrix narrow = GaussianMatrix(sample.rows, kMaxComponents, 1, random);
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
  const std::vector<float>& variances = components.values;
  // Smaller variances are within the rounding error of the largest.
  const float noise = variances.front() * 1e-6F;
  const size_t kept = std::max<size_t>(
      1, std::ranges::count_if(variances, [&](float v) { return v > noise; }));
  for (size_t k = 0; k < kept; ++k) {
    const float relative = noise > 0 ? variances[k] / variances.front() : 1;
    features.gains.push_back(std::pow(relative, -0.25F));
  }
  Matrix& projection = features.projection;
  projection.Reset(sample.columns, kept);
  for (size_t j = 0; j < projection.rows; ++j) {
    for (size_t k = 0; k < kept; ++k) {
      projection[j][k] = components.vectors[j][k] * features.gains[k];
    }
  }
  const MatrixView few =
      sample.view().Rows(0, std::min<size_t>(sample.rows, 512));
  const float factor =
      Bounded(std::sqrt(kept) / TypicalLength(Product(few, projection)));
  Scale(projection.values, factor);
  Scale(features.gains, factor);
}

}  // namespace

Matrix Embed(const Model& model, MatrixView rows) {
  Matrix out(rows.rows, model.output_dimension());
  model.Embed(rows.flat(), out.values.data());
  return out;
}

void LimitLengths(Matrix& rows) {
  const auto limit = static_cast<float>(4 * TypicalLength(rows));
  for (size_t i = 0; i < rows.rows; ++i) {
    if (Dot(rows[i], rows[i]) > limit * limit) Normalize(rows[i], limit);
  }
}

absl::StatusOr<Features> MakeFeatures(const Examples& examples,
                                      std::span<const uint32_t> sample,
                                      const FeatureSettings& settings,
                                      Random& random, const Workers& workers) {
  const MatrixView vectors = VectorsOf(examples);
  const Matrix raw = Gather(vectors, sample);
  Features features;
  ASSIGN_OR_RETURN(
      features.scaling,
      FitScaling(
          raw.view().Rows(0, std::min(raw.rows, kRowsForColumnStatistics)),
          settings));
  ModelParameters whole = features.scaling;
  if (settings.principal) {
    ASSIGN_OR_RETURN(Matrix scaled, EmbedWith(features.scaling, raw));
    LimitLengths(scaled);
    ASSIGN_OR_RETURN(const Eigensystem components,
                     PrincipalComponents(scaled, random, workers));
    SetProjection(components, scaled, features);
    whole.weights = features.projection.values;
  }

  ASSIGN_OR_RETURN(const auto model, Model::Create(std::move(whole)));
  features.rows.Reset(vectors.rows, model->output_dimension());
  RETURN_IF_ERROR(workers.ParallelFor(
      vectors.rows, 480, [&](size_t begin, size_t end, int) {
        model->Embed(vectors.Rows(begin, end).flat(),
                     features.rows[begin].data());
      }));
  // No gradient of so wild a value is worth having, and its square would
  // overflow.
  for (float& value : features.rows.values) {
    value = std::clamp(value, -1e4F, 1e4F);
  }
  return features;
}

}  // namespace nearbound::learner
