// The fast passes against slow definitions and finite differences.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/support.h"
#include "tests/training/scene.h"
#include "training/decompositions.h"
#include "training/fit/all_pairs.h"
#include "training/fit/losses.h"
#include "training/fit/network.h"
#include "training/neighbors.h"
#include "training/vector_math.h"

namespace nearbound::learner {
namespace {

using testing::FloatNear;
using testing::Pointwise;

double SlowDistance(const Distance& distance, std::span<const float> a,
                    std::span<const float> b) {
  double sum = 0;
  for (size_t k = 0; k < a.size(); ++k)
    sum += distance.is_dot() ? double{a[k]} * b[k]
                             : distance.Term(double{a[k]} - b[k]);
  return distance.Pool(sum, a.size());
}

// Compares `gradient` with central differences of `loss` by each of `values`,
// to within `tolerance` of the gradient's length.
template <typename Loss>
void ExpectGradient(std::span<float> values, std::span<const float> gradient,
                    float step, double tolerance, const Loss& loss) {
  double error = 0;
  double length = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const float middle = values[i];
    const float high = values[i] = middle + step;
    const double above = loss();
    const float low = values[i] = middle - step;
    const double slope = (above - loss()) / (high - low);
    values[i] = middle;
    error += std::pow(slope - gradient[i], 2);
    length += slope * slope;
  }
  EXPECT_GT(length, 0);
  EXPECT_LE(std::sqrt(error), tolerance * std::sqrt(length));
}

// `points` holds the five rows of a, then those of b.
void ExpectPassesMatchDefinition(const Distance& distance, Matrix points,
                                 Random& random) {
  const auto a = points.topRows(5);
  const auto b = points.bottomRows(points.rows() - 5);
  const Matrix slopes = GaussianMatrix(a.rows(), b.rows(), 1, random);
  AllPairs kernel(distance);
  const Matrix& fast = kernel.Forward(a, b);
  for (size_t i = 0; i < a.rows(); ++i) {
    for (size_t j = 0; j < b.rows(); ++j) {
      const double slow = SlowDistance(distance, Row(a, i), Row(b, j));
      ASSERT_NEAR(fast(i, j), slow, 4e-3 * std::abs(slow) + 1e-5);
    }
  }
  Matrix gradient;
  kernel.Backward(slopes, gradient);
  ExpectGradient(Values(points), Values(gradient), 1e-5F, 0.02, [&] {
    double sum = 0;
    for (size_t i = 0; i < a.rows(); ++i) {
      for (size_t j = 0; j < b.rows(); ++j) {
        sum += slopes(i, j) * SlowDistance(distance, Row(a, i), Row(b, j));
      }
    }
    return sum;
  });
}

TEST(AllPairsTest, MatchesTheDefinitionForEveryRestrictionOnEveryTarget) {
  using enum Restriction;
  ForEachSimdTarget([] {
    for (const Restriction restriction :
         {kNone, kSigmoid, kSoftSign, kArctan, kTanh, kIsru}) {
      for (const int p : {1, 2}) {
        for (const auto& [rows, width] : {std::pair(22, 3), std::pair(8, 19)}) {
          SCOPED_TRACE(testing::Message()
                       << "restriction " << static_cast<int>(restriction)
                       << ", p " << p << ", width " << width);
          Random random(width);
          ExpectPassesMatchDefinition({restriction, p, 2.5F},
                                      GaussianMatrix(rows, width, 1, random),
                                      random);
        }
      }
    }
  });
}

TEST(AllPairsTest, MatchesTheDotProduct) {
  Random random(1);
  ExpectPassesMatchDefinition(Model::Untrained(1, BaseMetric::kDot)->distance(),
                              GaussianMatrix(22, 19, 1, random), random);
}

TEST(AllPairsTest, CopesWithCoordinatesWhoseExponentialsOverflow) {
  ForEachSimdTarget([] {
    Random random(1);
    Matrix points = GaussianMatrix(12, 4, 1, random);
    points.col(0).array() += 100;
    ExpectPassesMatchDefinition({}, points, random);
  });
}

TEST(AllPairsTest, EqualRowsHaveZeroDistanceAndZeroGradient) {
  for (const int p : {1, 2}) {
    Random random(1);
    const Matrix row = GaussianMatrix(1, 7, 1, random);
    AllPairs kernel({.p = p});
    EXPECT_EQ(kernel.Forward(row, row)(0, 0), 0);
    Matrix gradient;
    kernel.Backward(GaussianMatrix(1, 1, 1, random), gradient);
    EXPECT_THAT(ToVector(gradient), testing::Each(0));
  }
}

TEST(LossTest, SlopesMatchFiniteDifferences) {
  using enum Loss;
  Random random(2);
  Matrix distances(4, 11);
  Matrix relations(4, 11);
  for (size_t i = 0; i < distances.size(); ++i) {
    Values(distances)[i] = std::uniform_real_distribution(0.1F, 0.5F)(random);
    Values(relations)[i] = std::array{1.0F, 0.0F, -1.0F, -0.2F}[random() % 4];
  }
  relations.diagonal().setOnes();
  for (const Loss loss :
       {kContrastive, kTriplet, kNPair, kProxyAnchor, kNeighborhood}) {
    for (const float doubt : {0.0F, 0.3F}) {
      SCOPED_TRACE(testing::Message()
                   << static_cast<int>(loss) << ", doubt " << doubt);
      const LossSettings settings{loss, 0.4F, 6, doubt, 0.2F, 0.35F};
      Matrix slopes;
      Matrix unused;
      ComputeLoss(settings, distances, relations, slopes);
      ExpectGradient(Values(distances), Values(slopes), 1e-3F, 0.01, [&] {
        return ComputeLoss(settings, distances, relations, unused);
      });
    }
  }
}

TEST(LossTest, NPairIsTheCrossEntropyOfASoftmax) {
  Matrix distances(1, 3);
  Matrix relations(1, 3);
  distances << 0.2F, 0.3F, 0.5F;
  relations << 1, -1, -1;
  Matrix slopes;
  EXPECT_NEAR(ComputeLoss({.sharpness = 10}, distances, relations, slopes),
              std::log(1 + std::exp(-1) + std::exp(-3)), 1e-5);
}

TEST(NetworkTest, GradientsMatchFiniteDifferencesAndExportEmbedsAlike) {
  const Scene scene(40, 1, 5);
  std::vector<uint32_t> rows(40);
  std::iota(rows.begin(), rows.end(), 0);
  Starts starts(scene.examples, rows, true, 0);
  const Supervision none;
  const BatchSource source(scene.examples, none);
  rows.resize(6);
  for (const Head head : {Head::kDiagonal, Head::kLinear, Head::kResidual}) {
    for (const bool normalize : {false, true}) {
      SCOPED_TRACE(testing::Message()
                   << static_cast<int>(head) << ", " << normalize);
      const bool diagonal = head == Head::kDiagonal;
      const Recipe recipe{
          .head = head,
          .output_dimension = diagonal ? 5 : 7,
          .hidden_units = 4,
          .start = diagonal ? Start::kCoordinates : Start::kNeighbors,
          .scale_columns = normalize,
          .normalize = normalize};
      Random random(3);
      Network network(recipe, starts.For(recipe, source, {}).value(), random);
      const Matrix slopes =
          GaussianMatrix(rows.size(), recipe.output_dimension, 1, random);
      const auto backpropagate = [&] {
        Matrix gradient = slopes;
        network.Forward(rows, random);
        network.Backward(gradient);
      };
      // A step first, as the hidden layer has no gradient at the start.
      backpropagate();
      network.Step(0.5F, 1);
      backpropagate();
      for (Parameter* parameter : network.parameters()) {
        ExpectGradient(
            Values(parameter->value), Values(parameter->gradient), 1e-3F, 0.01,
            [&] {
              return network.Forward(rows, random).cwiseProduct(slopes).sum();
            });
      }
      const auto model = Model::Create(network.Export()).value();
      EXPECT_THAT(
          ToVector(Embed(*model, Gather(VectorsOf(scene.examples), rows))),
          Pointwise(FloatNear(1e-4F), ToVector(network.Embed(rows))));
    }
  }
}

TEST(VectorMathTest, MatchesPlainLoopsAtEveryLengthOnEveryTarget) {
  ForEachSimdTarget([] {
    for (size_t size = 1; size <= 35; ++size) {
      const std::vector<float> values = GaussianValues(size, size);
      EXPECT_EQ(CountAtMost(values, values[0]),
                std::ranges::count_if(values,
                                      [&](float v) { return v <= values[0]; }));
      std::vector<float> powers = values;
      Exponentiate(powers);
      // Adam's first step moves each value by the rate, against its gradient.
      std::vector<float> moved(size), average(size), first(size), second(size);
      const std::vector<float> start(size);
      AdamStep({size, values.data(), start.data(), moved.data(), average.data(),
                first.data(), second.data()},
               1, 0.5F, 0);
      for (size_t i = 0; i < size; ++i) {
        ASSERT_NEAR(powers[i], std::exp(values[i]), 1e-5 * powers[i]);
        ASSERT_NEAR(average[i], std::copysign(0.5, -values[i]), 1e-4);
      }
    }
  });
}

TEST(MatrixTest, ProductsEqualEigensOnEveryTarget) {
  ForEachSimdTarget([] {
    Random random(4);
    const Matrix a = GaussianMatrix(131, 13, 1, random);
    const Matrix b = GaussianMatrix(131, 87, 1, random);
    EXPECT_TRUE(TransposedProduct(a, b).isApprox(a.transpose() * b));
    EXPECT_TRUE(Product(a.leftCols(5), b.topLeftCorner(5, 9))
                    .isApprox(a.leftCols(5) * b.topLeftCorner(5, 9)));
  });
}

TEST(MatrixTest, DecompositionsSolveWhatTheySay) {
  Random random(6);
  const Matrix a = SecondMoment(GaussianMatrix(40, 9, 1, random));
  const Matrix b = SecondMoment(GaussianMatrix(40, 9, 1, random));
  const auto [values, vectors] = GeneralizedEigensystem(a, b);
  EXPECT_TRUE((a * vectors).isApprox(b * vectors * values.asDiagonal(), 1e-3F));
  EXPECT_TRUE((vectors.transpose() * b * vectors).isIdentity(1e-3F));
  EXPECT_TRUE(std::ranges::is_sorted(Values(values), std::greater()));

  const Matrix rotation = Orthonormalized(GaussianMatrix(20, 9, 1, random));
  EXPECT_TRUE(PolarFactor(rotation * a).isApprox(rotation, 1e-3F));
}

TEST(NeighborsTest, FindsWhatSortingEveryDistanceFinds) {
  Random random(5);
  const Matrix points = GaussianMatrix(700, 6, 1, random);
  const auto nearest =
      NearestRows(points.topRows(100), points, 4, Self::kSameRow, {}).value();
  const Distance euclidean{Restriction::kNone};
  for (uint32_t query = 0; query < 100; ++query) {
    std::vector<uint32_t> rows(points.rows());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::partial_sort(rows, rows.begin() + 5, {}, [&](uint32_t row) {
      return euclidean(Row(points, query), Row(points, row));
    });
    ASSERT_EQ(nearest[query], std::vector(rows.begin() + 1, rows.begin() + 5));
  }
}

}  // namespace
}  // namespace nearbound::learner
