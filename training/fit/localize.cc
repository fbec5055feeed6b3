#include "training/fit/localize.h"

#include <algorithm>
#include <cmath>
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
// A smaller part of a collection is not worth the wider model.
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

}  // namespace

std::optional<Region> FindJudgedRegion(const Examples& examples,
                                       const Model& raw,
                                       const Supervision& supervision) {
  const auto queries = JudgedRows(examples, supervision);
  if (queries.size() < kMinQueries || examples.item_count == 0) {
    return std::nullopt;
  }
  const Discriminant discriminant(examples, raw);
  const Matrix items = discriminant.Standardize(SampleItems(examples));

  // Column f leaves out fold f, on which it is then tried.
  std::vector<Matrix> judged;
  Matrix means = Matrix::Zero(items.cols(), kFolds);
  for (size_t q = 0; q < queries.size(); ++q) {
    const Matrix& rows =
        judged.emplace_back(discriminant.Standardize(queries[q]));
    const Eigen::VectorXf mean = rows.colwise().mean().transpose();
    means.colwise() += mean;
    means.col(q % kFolds) -= mean;
  }
  const Matrix directions = discriminant.Directions(means);

  std::vector<float> inside;
  for (size_t q = 0; q < queries.size(); ++q) {
    const Eigen::VectorXf scores = judged[q] * directions.col(q % kFolds);
    inside.insert(inside.end(), scores.begin(), scores.end());
  }
  const Eigen::VectorXf direction = directions.rowwise().mean();
  const float border = Quantile(inside, kStrayShare);
  std::vector<float> outside;
  for (const float score : (items * direction).eval()) {
    if (score < border) outside.push_back(score);
  }
  if (outside.empty()) return std::nullopt;

  const double share = static_cast<double>(outside.size()) / items.rows();
  // Of the judged rows' scores, if they are normal.
  const float deviation = (Quantile(inside, 0.5) - border) / 2;
  // The blend keeps close to the judged rows, as the queries of other topics
  // can lie anywhere between those and their own items.
  const float low = std::max(Quantile(outside, 0.95), border - deviation / 4);
  const float width = Quantile(inside, 5 * kStrayShare) - low;
  Region region{direction.transpose() * (discriminant.scale() / width)};
  region.bias = -low / width - region.direction.dot(discriminant.center());
  region.unjudged_share = share;
  // Three standard errors of the share that a quantile of so many leaves.
  const double chance = kStrayShare +
                        3 * std::sqrt(kStrayShare / queries.size()) +
                        3.0 / queries.size();
  region.partial = share > std::max(kMinUnjudgedShare, chance);
  region.separate =
      region.partial && Quantile(outside, 0.5) < border - deviation;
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
