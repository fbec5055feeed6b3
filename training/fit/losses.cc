#include "training/fit/losses.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "training/vector_math.h"

namespace nearbound::learner {
namespace {

// Exponents are floored here, where they no longer matter, so that no sum of
// exponentials is zero and no gradient denormal.
constexpr float kMinExponent = -40;

// One anchor's part of the batch.
struct AnchorRow {
  std::span<const float> distances;
  std::span<const float> relations;
  std::span<float> slopes;

  size_t size() const { return distances.size(); }
  float similar(size_t j) const { return relations[j] > 0 ? 1 : 0; }
  float dissimilar(size_t j) const {
    return relations[j] < 0 ? -relations[j] : 0;
  }
};

// Weighted sums over the similar and the dissimilar candidates.
struct Sums {
  float similar = 0;
  float dissimilar = 0;
};

template <typename Value>
Sums SumOf(const AnchorRow& row, const Value& value) {
  float similar = 0;
  float dissimilar = 0;
#pragma omp simd reduction(+ : similar, dissimilar)
  for (size_t j = 0; j < row.size(); ++j) {
    similar += row.similar(j) * value(j);
    dissimilar += row.dissimilar(j) * value(j);
  }
  return {similar, dissimilar};
}

Sums Weights(const AnchorRow& row) {
  return SumOf(row, [](size_t) { return 1.0F; });
}

// Replaces the exponents in `row.slopes` by their exponentials.
Sums SumExponentials(const AnchorRow& row) {
#pragma omp simd
  for (size_t j = 0; j < row.size(); ++j) {
    const float raised =
        row.slopes[j] < kMinExponent ? kMinExponent : row.slopes[j];
    row.slopes[j] = raised > 0 ? 0 : raised;
  }
  Exponentiate(row.slopes);
  return SumOf(row, [&](size_t j) { return row.slopes[j]; });
}

// Leaves exp(−β · distance) in `row.slopes`, relative to the nearest candidate
// that counts.
Sums Affinities(const AnchorRow& row, float beta) {
  float nearest = std::numeric_limits<float>::max();
  for (size_t j = 0; j < row.size(); ++j) {
    if (row.distances[j] < nearest && row.relations[j] != 0) {
      nearest = row.distances[j];
    }
  }
#pragma omp simd
  for (size_t j = 0; j < row.size(); ++j) {
    row.slopes[j] = beta * (nearest - row.distances[j]);
  }
  return SumExponentials(row);
}

void ScaleSlopes(const AnchorRow& row, float similar, float dissimilar) {
#pragma omp simd
  for (size_t j = 0; j < row.size(); ++j) {
    row.slopes[j] *= row.similar(j) * similar + row.dissimilar(j) * dissimilar;
  }
}

float Inverse(float sum) { return sum > 0 ? 1 / sum : 0; }

// −log(doubt + (1 − doubt) · chance). The doubt caps what a wrong label can
// cost, and `trust` is the share of the plain loss's gradient that is left.
struct Surprise {
  Surprise(float chance, float doubt) {
    const float blended = doubt + (1 - doubt) * chance;
    loss = -std::log(blended);
    trust = (1 - doubt) * chance / blended;
  }

  float loss;
  float trust;
};

float NPairLoss(const AnchorRow& row, float beta, float doubt) {
  const float others = Affinities(row, beta).dissimilar;
  const float share = Inverse(Weights(row).similar);
  float loss = 0;
  float push = 0;
  for (size_t j = 0; j < row.size(); ++j) {
    if (row.relations[j] <= 0) continue;
    const float total = row.slopes[j] + others;
    const Surprise surprise(row.slopes[j] / total, doubt);
    loss += surprise.loss;
    push += surprise.trust / total;
    row.slopes[j] = surprise.trust * others / total;
  }
  ScaleSlopes(row, beta * share, -beta * share * push);
  return loss * share;
}

float NeighborhoodLoss(const AnchorRow& row, float beta, float doubt) {
  const auto [similar, dissimilar] = Affinities(row, beta);
  const float total = similar + dissimilar;
  const Surprise surprise(similar / total, doubt);
  const float push = beta * surprise.trust / total;
  ScaleSlopes(row, push * dissimilar / similar, -push);
  return surprise.loss;
}

// The anchor is a proxy: log(1 + Σ exp(β · violation)) for each kind of pair.
float ProxyAnchorLoss(const AnchorRow& row, float beta,
                      const LossSettings& settings) {
  float shifts[2] = {0, 0};  // Indexed by "is similar".
  for (size_t j = 0; j < row.size(); ++j) {
    const bool similar = row.relations[j] > 0;
    row.slopes[j] =
        beta * (similar ? row.distances[j] - settings.similar_margin
                        : settings.dissimilar_margin - row.distances[j]);
    if (row.relations[j] != 0) {
      shifts[similar] = std::max(shifts[similar], row.slopes[j]);
    }
  }
  for (size_t j = 0; j < row.size(); ++j) {
    row.slopes[j] -= shifts[row.relations[j] > 0];
  }
  const Sums sums = SumExponentials(row);
  const float similar = std::exp(-shifts[1]) + sums.similar;
  const float dissimilar = std::exp(-shifts[0]) + sums.dissimilar;
  ScaleSlopes(row, beta / similar, -beta / dissimilar);
  return std::log(similar) + shifts[1] + std::log(dissimilar) + shifts[0];
}

// Each kind of pair weighs the same, however many there are of it.
float ContrastiveLoss(const AnchorRow& row, const LossSettings& settings) {
  for (size_t j = 0; j < row.size(); ++j) {
    const float excess = row.relations[j] > 0
                             ? row.distances[j] - settings.similar_margin
                             : settings.dissimilar_margin - row.distances[j];
    row.slopes[j] = std::max(excess / settings.unit, 0.0F);
  }
  const Sums weights = Weights(row);
  const Sums squares =
      SumOf(row, [&](size_t j) { return row.slopes[j] * row.slopes[j]; });
  const float similar = Inverse(weights.similar);
  const float dissimilar = Inverse(weights.dissimilar);
  ScaleSlopes(row, 2 * similar / settings.unit,
              -2 * dissimilar / settings.unit);
  return squares.similar * similar + squares.dissimilar * dissimilar;
}

float TripletLoss(const AnchorRow& row, size_t nearer,
                  const LossSettings& settings) {
  const float reach = row.distances[nearer] + settings.dissimilar_margin -
                      settings.similar_margin;
  for (size_t j = 0; j < row.size(); ++j) {
    row.slopes[j] = std::max((reach - row.distances[j]) / settings.unit, 0.0F);
  }
  const float share = Inverse(Weights(row).dissimilar);
  const float excess =
      SumOf(row, [&](size_t j) { return row.slopes[j]; }).dissimilar;
  const float squares = SumOf(row, [&](size_t j) {
                          return row.slopes[j] * row.slopes[j];
                        }).dissimilar;
  ScaleSlopes(row, 0, -2 * share / settings.unit);
  row.slopes[nearer] = 2 * share * excess / settings.unit;
  return squares * share;
}

float AnchorLoss(const LossSettings& settings, const AnchorRow& row,
                 size_t anchor) {
  const float beta = settings.sharpness / settings.unit;
  switch (settings.loss) {
    case Loss::kContrastive:
      return ContrastiveLoss(row, settings);
    case Loss::kTriplet:
      return TripletLoss(row, anchor, settings);
    case Loss::kNPair:
      return NPairLoss(row, beta, settings.label_doubt);
    case Loss::kProxyAnchor:
      return ProxyAnchorLoss(row, beta, settings);
    case Loss::kNeighborhood:
      return NeighborhoodLoss(row, beta, settings.label_doubt);
  }
  return 0;
}

}  // namespace

double ComputeLoss(const LossSettings& settings, const Matrix& distances,
                   const Matrix& relations, Matrix& slopes) {
  slopes.setZero(distances.rows(), distances.cols());
  double sum = 0;
  for (size_t i = 0; i < distances.rows(); ++i) {
    sum += AnchorLoss(
        settings, {Row(distances, i), Row(relations, i), Row(slopes, i)}, i);
  }
  slopes /= static_cast<float>(distances.rows());
  return sum / static_cast<double>(distances.rows());
}

}  // namespace nearbound::learner
