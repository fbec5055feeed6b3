#include "training/discriminant.h"

#include <algorithm>
#include <numeric>

#include "training/decompositions.h"
#include "training/supervision.h"

namespace nearbound::learner {
namespace {

constexpr size_t kSampleItems = 4096;
// Wider rows are told apart by their means alone, as whitening is cubic.
constexpr size_t kMaxWhitened = 1024;
// As a share of the items' whole variance.
constexpr float kRidge = 0.02F;

}  // namespace

std::vector<uint32_t> SampleItems(const Examples& examples) {
  std::vector<uint32_t> rows(examples.item_count);
  std::iota(rows.begin(), rows.end(), 0);
  SortByKey(examples, rows);
  rows.resize(std::min(rows.size(), kSampleItems));
  return rows;
}

Discriminant::Discriminant(const Examples& examples, const Model& raw)
    : examples_(examples), raw_(raw) {
  Matrix items = Embed(raw, Gather(VectorsOf(examples), SampleItems(examples)));
  LimitLengths(items);
  center_ = items.colwise().mean();
  items.rowwise() -= center_;
  scale_ = static_cast<float>(1 / TypicalLength(items));
  if (examples.dimension > kMaxWhitened) return;
  covariance_ = SecondMoment(scale_ * items);
  covariance_.diagonal().array() += kRidge * covariance_.trace() + 1e-12F;
}

Matrix Discriminant::Standardize(std::span<const uint32_t> rows) const {
  const Matrix embedded = Embed(raw_, Gather(VectorsOf(examples_), rows));
  // A wild row would decide a mean, and overflow a product.
  return ((embedded.rowwise() - center_) * scale_).cwiseMax(-4).cwiseMin(4);
}

Matrix Discriminant::Directions(const Matrix& differences) const {
  return covariance_.size() == 0 ? differences
                                 : Solve(covariance_, differences);
}

}  // namespace nearbound::learner
