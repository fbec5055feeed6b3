#include "training/fit/localize.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "training/decompositions.h"
#include "training/discriminant.h"

namespace nearbound::learner {
namespace {

constexpr size_t kMaxQueries = 2000;
constexpr size_t kMinQueries = 10;
constexpr size_t kFolds = 10;
// The share of judged rows that may lie outside the region, as strays do.
constexpr double kStrayShare = 0.02;
// A smaller part of a collection is sought only if it lies far outside.
constexpr double kMinUnjudgedShare = 0.05;
// A coordinate's deviation, at which the restriction keeps the raw ranking.
constexpr float kDeviation = 0.1F;

// For each query, its own row and those that were judged for it.
std::vector<std::vector<uint32_t>> JudgedRows(const Examples& examples,
                                              const Supervision& supervision) {
  std::map<uint32_t, std::vector<uint32_t>> others;
  for (const JudgedPair& pair : supervision.pairs) {
    others[pair.anchor].push_back(pair.other);
  }
  for (const JudgedTriplet& triplet : supervision.triplets) {
    others[triplet.anchor].push_back(triplet.nearer);
  }
  std::vector<uint32_t> anchors = Anchors(supervision);
  SortByKey(examples, anchors);
  anchors.resize(std::min(anchors.size(), kMaxQueries));
  std::vector<std::vector<uint32_t>> rows;
  for (const uint32_t anchor : anchors) {
    // A query's results lie together, so a few stand for all.
    std::vector<uint32_t>& own = rows.emplace_back(others[anchor]);
    own.resize(std::min<size_t>(own.size(), 3));
    own.push_back(anchor);
  }
  return rows;
}

// Where a discriminant puts the items, and judged rows that it never saw.
struct Scores {
  Eigen::VectorXf direction;
  Eigen::VectorXf items;
  std::vector<float> judged;
  float border = 0;     // Nearly all judged rows lie above it.
  float deviation = 0;  // Of the judged rows, if they are normal.

  std::vector<float> ItemsBelow(float limit) const {
    std::vector<float> below;
    std::ranges::copy_if(items, std::back_inserter(below),
                         [&](float score) { return score < limit; });
    return below;
  }
  double ShareBelow(float limit) const {
    return (items.array() < limit).cast<double>().mean();
  }
  double FarShare() const { return ShareBelow(border - deviation); }
};

// Column f of `directions` was fitted without the queries of fold f.
Scores Score(const Matrix& directions, const Matrix& items,
             const std::vector<Matrix>& judged) {
  Scores scores{directions.rowwise().mean()};
  scores.items = items * scores.direction;
  for (size_t q = 0; q < judged.size(); ++q) {
    const Eigen::VectorXf own = judged[q] * directions.col(q % kFolds);
    scores.judged.insert(scores.judged.end(), own.begin(), own.end());
  }
  scores.border = Quantile(scores.judged, kStrayShare);
  scores.deviation = (Quantile(scores.judged, 0.5) - scores.border) / 2;
  return scores;
}

// For each direction, the mean of the items that it puts lowest.
Matrix LowestMeans(const Matrix& directions, const Matrix& items) {
  Matrix scores = Product(items, directions).transpose();
  Matrix means(directions.rows(), directions.cols());
  for (Eigen::Index f = 0; f < directions.cols(); ++f) {
    std::vector<float> sorted = ToVector(scores.row(f));
    const RowVector lowest =
        (scores.row(f).array() <= Quantile(sorted, kMinUnjudgedShare))
            .cast<float>();
    means.col(f) = (lowest * items).transpose() / lowest.sum();
  }
  return means;
}

}  // namespace

std::optional<Region> FindJudgedRegion(const Examples& examples,
                                       const Model& raw,
                                       const Supervision& supervision) {
  const auto queries = JudgedRows(examples, supervision);
  if (queries.size() < kMinQueries || examples.item_count == 0) {
    return std::nullopt;
  }
  const auto count = static_cast<float>(queries.size());
  const Discriminant discriminant(examples, raw);
  const Matrix items = discriminant.Standardize(SampleItems(examples));
  std::vector<Matrix> judged;
  Matrix means = Matrix::Zero(items.cols(), kFolds);
  for (size_t q = 0; q < queries.size(); ++q) {
    const Eigen::VectorXf mean =
        judged.emplace_back(discriminant.Standardize(queries[q]))
            .colwise()
            .mean()
            .transpose() /
        (count - count / kFolds);
    means.colwise() += mean;
    means.col(q % kFolds) -= mean;
  }

  // The items' mean is 0, so these tell the judged rows from all items.
  Matrix directions = discriminant.Directions(means);
  Scores scores = Score(directions, items, judged);
  // Three standard errors of the share that a quantile of so many leaves.
  const double chance =
      kStrayShare + 3 * std::sqrt(kStrayShare / count) + 3 / count;
  Region region{.partial = scores.ShareBelow(scores.border) >
                           std::max(kMinUnjudgedShare, chance)};
  // Half of the items outside lie far outside.
  region.separate = region.partial &&
                    2 * scores.FarShare() > scores.ShareBelow(scores.border);
  // A small topic hardly moves the items' mean, but it holds the items least
  // like the judged rows, and their own mean shows it clearly.
  for (int round = 0; round < 2 && !region.separate; ++round) {
    directions =
        discriminant.Directions(means - LowestMeans(directions, items));
    Scores sharper = Score(directions, items, judged);
    // Queries drawn from everywhere miss a share of 3 / count one time in 20.
    if (sharper.FarShare() > std::max(kStrayShare, 3.0 / count)) {
      scores = std::move(sharper);
      region.partial = region.separate = true;
    }
  }

  std::vector<float> outside = scores.ItemsBelow(scores.border);
  if (outside.empty()) return std::nullopt;
  region.unjudged_share = scores.ShareBelow(scores.border);
  // The blend keeps close to the judged rows, as the queries of other topics
  // can lie anywhere between those and their own items.
  const float low =
      std::max(Quantile(outside, 0.95), scores.border - scores.deviation / 4);
  const float width = Quantile(scores.judged, 5 * kStrayShare) - low;
  region.direction =
      scores.direction.transpose() * (discriminant.scale() / width);
  region.bias = -low / width - region.direction.dot(discriminant.center());
  if (!(region.direction.array().abs() <= kMaxMagnitude).all() ||
      !(std::abs(region.bias) <= kMaxMagnitude)) {
    return std::nullopt;
  }
  return region;
}

ModelParameters Localize(const Examples& examples, const Model& raw,
                         const Model& learned, const Region& region) {
  ModelParameters model = learned.parameters();
  const size_t d = model.input_dimension;
  const size_t h = learned.output_dimension();
  const auto center = RowVector::Map(model.center.data(), d);
  const Matrix sample = Gather(VectorsOf(examples), SampleItems(examples));
  Matrix base = Embed(raw, sample).rowwise() - center;
  Matrix embedded = Embed(learned, sample);
  const double length = kDeviation * std::sqrt(d);
  model.base_scale = static_cast<float>(length / TypicalLength(base));
  const auto scale = static_cast<float>(length / TypicalLength(embedded));
  base *= model.base_scale;
  embedded *= scale;
  LimitLengths(base);
  LimitLengths(embedded);

  // The orthogonal Procrustes problem, h × d.
  const Matrix cross = TransposedProduct(base, embedded);
  const Matrix rotation =
      scale * (h <= d ? Matrix(PolarFactor(cross).transpose())
                      : PolarFactor(cross.transpose()));
  const auto rotate = [&](std::vector<float>& weights) {
    weights = ToVector(
        Product(Matrix::Map(weights.data(), weights.size() / h, h), rotation));
  };
  if (model.weights.empty()) {
    model.weights = ToVector(rotation);
  } else {
    rotate(model.weights);
  }
  rotate(model.hidden_output);
  model.radius *= scale;
  model.distance.p = 2;  // No other survives a rotation.
  model.region = ToVector(region.direction);
  model.region_bias = region.bias + region.direction.dot(center);
  return model;
}

}  // namespace nearbound::learner
