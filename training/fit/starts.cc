#include "training/fit/starts.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "training/decompositions.h"
#include "training/neighbors.h"

namespace nearbound::learner {
namespace {

constexpr size_t kSampleRows = 12'000;
constexpr size_t kCovarianceRows = 4096;

auto FirstRows(const Matrix& matrix, size_t count) {
  return matrix.topRows(std::min<size_t>(matrix.rows(), count));
}

// The mean of (x − y)ᵀ(x − y) over sampled rows x and their nearest rows y, as
// `directions` ranks them.
absl::StatusOr<Matrix> ScatterOfNeighbors(const Matrix& sample,
                                          const Matrix& directions,
                                          const Workers& workers) {
  constexpr size_t kAnchors = 2000;
  constexpr size_t kNeighbors = 8;
  Matrix embedded = Product(sample, directions);
  NormalizeRows(embedded, 1);
  ASSIGN_OR_RETURN(const auto nearest,
                   NearestRows(FirstRows(embedded, kAnchors), embedded,
                               kNeighbors, Self::kSameRow, workers));
  const size_t each = nearest.front().size();
  Matrix scatter = Matrix::Zero(sample.cols(), sample.cols());
  Matrix differences(nearest.size(), sample.cols());
  for (size_t n = 0; n < each; ++n) {
    RETURN_IF_ERROR(workers.Check());
    for (size_t i = 0; i < nearest.size(); ++i) {
      differences.row(i) = sample.row(i) - sample.row(nearest[i][n]);
    }
    scatter += SecondMoment(differences) / static_cast<float>(each);
  }
  return scatter;
}

// The same over pairs that are known to be similar.
Matrix ScatterOfMatches(const Features& features,
                        std::span<const RowPair> pairs) {
  Matrix differences(pairs.size(), features.rows.cols());
  for (size_t i = 0; i < pairs.size(); ++i) {
    differences.row(i) =
        features.rows.row(pairs[i].first) - features.rows.row(pairs[i].second);
  }
  LimitLengths(differences);
  return SecondMoment(differences);
}

// The ways in which matches differ are noise. This whitens `noise`, and weights
// each direction by how much the items vary along it beyond that, as linear
// discriminant analysis does. The values are the variances that result.
Eigensystem Discriminants(const Features& features, const Matrix& covariance,
                          Matrix noise, float shrinkage, float emphasis) {
  // Shrinks towards equal noise in every direction of the input.
  const Eigen::ArrayXf stretch = features.gains.transpose().array().square();
  const float mean = (noise.diagonal().array() / stretch).mean();
  noise.diagonal().array() += shrinkage * mean * stretch +
                              1e-3F * covariance.diagonal().array() + 1e-12F;
  Eigensystem system = GeneralizedEigensystem(covariance, noise);
  const RowVector weights = system.values.array().pow(emphasis);
  system.vectors.array().rowwise() *= weights.array();
  system.values.array() *= weights.array().square();
  return system;
}

// Copies of a column differ in scale, or they would learn alike for ever.
Matrix CoordinateWeights(size_t features, size_t outputs) {
  Matrix weights = Matrix::Zero(features, outputs);
  for (size_t k = 0; k < std::max(features, outputs); ++k) {
    const size_t copy = k / features;
    weights(k % features, k % outputs) = 1 / std::sqrt(1.0F + copy);
  }
  return weights;
}

// As FeatureSettings has it.
size_t ComponentsFor(const Recipe& recipe, size_t dimension) {
  if (recipe.start == Start::kCoordinates) return 0;
  if (recipe.output_dimension <= kNarrowOutputs) return kNarrowFeatures;
  // Discriminants come out the same in any basis that loses nothing.
  const bool any_basis =
      recipe.start == Start::kPairs && dimension <= kWideFeatures;
  return any_basis ? 0 : kWideFeatures;
}

}  // namespace

Starts::Starts(const Examples& examples, std::vector<uint32_t> rows,
               bool normalize_input, uint64_t seed)
    : examples_(examples), normalize_input_(normalize_input), seed_(seed) {
  Random random(seed);
  sample_ = SampleOf(std::move(rows), kSampleRows, random);
}

absl::StatusOr<Starts::Basis*> Starts::BasisFor(const Recipe& recipe,
                                                const Workers& workers) {
  const FeatureSettings settings{
      .normalize_input = normalize_input_,
      .scale_columns = recipe.scale_columns,
      .center = !recipe.dot_product,
      .components = ComponentsFor(recipe, examples_.dimension)};
  const std::tuple key(settings.scale_columns, settings.center,
                       settings.components);
  const std::scoped_lock lock(mutex_);
  if (!bases_.contains(key)) {
    Random random(seed_ + 1);
    const auto some =
        std::span(sample_).first(std::min(sample_.size(), kCovarianceRows));
    Basis basis;
    ASSIGN_OR_RETURN(basis.features,
                     MakeFeatures(examples_, some, settings, random, workers));
    if (basis.features.rows.cols() <= kWideFeatures) {
      basis.sample = Gather(basis.features.rows, sample_);
      LimitLengths(basis.sample);
      basis.covariance = SecondMoment(basis.sample);
    }
    bases_.emplace(key, std::move(basis));
  }
  return &bases_.at(key);
}

// Near neighbours mostly mean the same thing, so they can stand in for matches.
// Better neighbours then give a better second round.
absl::StatusOr<const Matrix*> Starts::NeighborScatter(Basis& basis,
                                                      size_t directions,
                                                      const Workers& workers) {
  const std::scoped_lock lock(mutex_);
  if (!basis.neighbor_scatters.contains(directions)) {
    const Matrix& sample = basis.sample;
    ASSIGN_OR_RETURN(
        Matrix scatter,
        ScatterOfNeighbors(sample, Matrix::Identity(sample.cols(), directions),
                           workers));
    const Recipe usual;
    const Eigensystem first =
        Discriminants(basis.features, basis.covariance, scatter,
                      usual.shrinkage, usual.emphasis);
    ASSIGN_OR_RETURN(
        scatter, ScatterOfNeighbors(sample, first.vectors.leftCols(directions),
                                    workers));
    basis.neighbor_scatters.emplace(directions, std::move(scatter));
  }
  return &basis.neighbor_scatters.at(directions);
}

absl::StatusOr<Matrix> Starts::NoiseFor(const Recipe& recipe, Basis& basis,
                                        const BatchSource& source,
                                        const Workers& workers) {
  const size_t size = basis.sample.cols();
  float neighbor_share = 1;
  Matrix noise = Matrix::Zero(size, size);
  if (recipe.start == Start::kPairs && !source.empty()) {
    Random random(seed_ + 3);
    neighbor_share = recipe.neighbor_share;
    noise = (1 - neighbor_share) *
            ScatterOfMatches(basis.features,
                             source.SimilarPairs(recipe, kSampleRows, random));
  }
  if (neighbor_share > 0) {
    ASSIGN_OR_RETURN(
        const Matrix* scatter,
        NeighborScatter(basis, std::min<size_t>(size, recipe.output_dimension),
                        workers));
    noise += neighbor_share * *scatter;
  }
  return noise;
}

// Spreads directions evenly over the outputs. The restriction and the index's
// codes both treat every coordinate alike.
const Matrix& Starts::Rotation(size_t directions, size_t outputs) {
  const std::scoped_lock lock(mutex_);
  Matrix& rotation = rotations_[{directions, outputs}];
  if (rotation.size() == 0) {
    Random random(seed_ + 2);
    rotation = Orthonormalized(GaussianMatrix(outputs, directions, 1, random))
                   .transpose();
  }
  return rotation;
}

absl::StatusOr<StartingPoint> Starts::For(const Recipe& recipe,
                                          const BatchSource& source,
                                          const Workers& workers) {
  ASSIGN_OR_RETURN(Basis* const basis, BasisFor(recipe, workers));
  const Features& features = basis->features;
  const size_t size = features.rows.cols();
  const size_t outputs = recipe.output_dimension;
  StartingPoint point{&features};
  if (recipe.start == Start::kCoordinates) {
    point.weights = recipe.head == Head::kDiagonal
                        ? Matrix::Ones(1, size)
                        : CoordinateWeights(size, outputs);
    return point;
  }

  const size_t kept = std::min(size, outputs);
  Matrix directions = Matrix::Identity(size, kept);
  if (recipe.start == Start::kPlain) {
    directions.diagonal() =
        features.gains.head(kept).cwiseInverse() * features.gains[0];
  } else if (recipe.start != Start::kWhitened) {
    ASSIGN_OR_RETURN(Matrix noise, NoiseFor(recipe, *basis, source, workers));
    RETURN_IF_ERROR(workers.Check());
    Eigensystem system =
        Discriminants(features, basis->covariance, std::move(noise),
                      recipe.shrinkage, recipe.emphasis);
    directions = system.vectors.leftCols(kept);
    point.variances = std::move(system.values);
  }
  point.weights = Product(directions, Rotation(kept, outputs));
  point.weights *= static_cast<float>(
      std::sqrt(outputs) /
      TypicalLength(Product(FirstRows(basis->sample, 512), point.weights)));
  return point;
}

}  // namespace nearbound::learner
