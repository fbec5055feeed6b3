// What a search returns, on the data and requests that trouble graph indexes.

#include <algorithm>
#include <cmath>

#include "base/thread_pool.h"
#include "tests/index/twin.h"

namespace nearbound {
namespace {

constexpr size_t kD = 12;

std::vector<float> Points(size_t count, uint32_t seed, float deviation = 1) {
  return GaussianValues(count * kD, seed, deviation);
}

Twin Indexed(std::shared_ptr<const Model> model, const Changes& changes) {
  Twin twin(std::move(model));
  twin.Apply(changes);
  twin.Settle();
  return twin;
}

// Item i has the field `rank`, its place by distance from the origin, and
// `lot`, which has nothing to do with its vector.
Changes Ranked(size_t count) {
  Changes changes = Numbered(Points(count, 1), kD);
  const Results order = Indexed(Euclidean(kD), changes)
                            .Expected(std::vector<float>(kD), {.k = count});
  changes.metadata.resize(count);
  for (int64_t rank = 0; rank < count; ++rank) {
    const int64_t i = std::stoi(order[rank].second);
    changes.metadata[i] = {{"rank", rank}, {"lot", i}};
  }
  return changes;
}

class RankedSearchTest : public testing::Test {
 protected:
  static constexpr int64_t kCount = 12000;

  static Twin& twin() {
    static Twin shared = Indexed(Euclidean(kD), Ranked(kCount));
    return shared;
  }
};

TEST_F(RankedSearchTest, RecallFollowsTheTargetForAnyK) {
  EXPECT_GE(twin().stats().measured_recall.value(), 0.99);
  for (const size_t k : {1, 10, 37, 300}) {
    EXPECT_GE(twin().Recall(Points(k == 1 ? 300 : 60, 2), {.k = k}), 0.98) << k;
  }
  const double hasty = twin().Recall(Points(100, 2), {.recall = 0.8});
  EXPECT_GE(hasty, 0.8);
  EXPECT_LT(hasty, 0.99);
  EXPECT_EQ(twin().Recall(Points(30, 2), {.recall = 1}), 1);
  EXPECT_EQ(twin().Search(Points(1, 2), {.k = 2 * kCount}).size(), kCount);
}

TEST_F(RankedSearchTest, FiltersKeepCountAndRecallAtEverySelectivity) {
  for (const int64_t matching : {1, 20, 1200, 6000, 10800}) {
    for (const int field : {0, 1}) {
      // By rank, the filter excludes the neighbourhood of the queries.
      const Filter filter = ParseOrDie((field == 0 ? "rank >= " : "lot >= ") +
                                       std::to_string(kCount - matching));
      const Predicate matches = [&](const Metadata& metadata) {
        return std::get<int64_t>(metadata[field].second) >= kCount - matching;
      };
      for (const size_t k : {10, 50}) {
        EXPECT_GE(twin().Recall(Points(20, 3, 0.4), {k, filter}, matches), 0.98)
            << filter.key() << ", k " << k;
      }
    }
  }
  EXPECT_THAT(twin().Search(Points(1, 3), {.filter = ParseOrDie("lot < 0")}),
              testing::IsEmpty());
}

TEST_F(RankedSearchTest, MaxDistanceIsInclusiveAndFindsAllWithin) {
  const std::vector<float> query = Points(1, 4);
  const Results nearest = twin().Expected(query, {.k = 3});
  EXPECT_EQ(twin().Search(query, {.max_distance = nearest[2].first}), nearest);
  EXPECT_THAT(twin().Search(query, {.max_distance = 0}), testing::IsEmpty());
  for (const float radius : {2.2F, 3.0F}) {
    EXPECT_GE(
        twin().Recall(Points(30, 4), {.k = 10000, .max_distance = radius}),
        0.98)
        << radius;
  }
}

TEST_F(RankedSearchTest, SearchByIdLeavesOutTheItemItself) {
  const std::vector<float>& raw = twin().items().at("7").raw;
  EXPECT_THAT(twin().index().Pin()->Find("7"), testing::ElementsAreArray(raw));
  EXPECT_TRUE(twin().index().Pin()->Find("07").empty());
  EXPECT_EQ(twin().Search(raw)[0], Results::value_type(0, "7"));
  EXPECT_EQ(twin().Search(raw, {.k = 3}, "7"),
            twin().Expected(raw, {.k = 3}, nullptr, "7"));
}

TEST_F(RankedSearchTest, QueriesFarOutsideTheCodesRangeAreAnswered) {
  EXPECT_GE(twin().Recall(Points(30, 5, 50)), 0.98);
}

TEST_F(RankedSearchTest, ABatchOnSeveralThreadsEqualsItsSingleQueries) {
  const std::vector<float> vectors = Points(50, 6);
  std::vector<Query> queries(50);
  for (size_t i = 0; i < 50; ++i) queries[i] = {{&vectors[i * kD], kD}};
  ThreadPool pool(2);
  const auto snapshot = twin().index().Pin();
  const auto batch = snapshot->Search(queries, {}, Workers(&pool)).value();
  for (size_t i = 0; i < queries.size(); ++i) {
    Results results;
    for (const Neighbor& neighbor : batch[i])
      results.emplace_back(neighbor.distance, neighbor.id);
    EXPECT_EQ(results, twin().Search(queries[i].embedded));
  }
}

TEST(SearchTest, RefusesBadRequestsAndStopsLongScans) {
  Twin twin(Euclidean(1));
  twin.Apply(Numbered(GaussianValues(40000, 1), 1));
  const auto snapshot = twin.index().Pin();
  const std::vector<float> two(2);
  const Query long_query{two};
  const Query query{{two.data(), 1}};
  EXPECT_TRUE(FailsWith(snapshot->Search({&long_query, 1}, {}, {}),
                        absl::StatusCode::kInvalidArgument, "2 values"));
  EXPECT_TRUE(FailsWith(snapshot->Search({&query, 1}, {.recall = 0}, {}),
                        absl::StatusCode::kInvalidArgument, "recall"));
  int checks = 0;
  const Workers impatient(nullptr, [&] {
    return ++checks > 1 ? absl::DeadlineExceededError("late")
                        : absl::OkStatus();
  });
  EXPECT_TRUE(FailsWith(snapshot->Search({&query, 1}, {}, impatient),
                        absl::StatusCode::kDeadlineExceeded, "late"));
}

TEST(SearchTest, RecallAndExactHoldInEveryRegimeOfTheRestriction) {
  using enum Restriction;
  const std::shared_ptr<const Model> models[] = {
      RandomModel(kD, 48, 1, 0.5), RandomModel(kD, 48, 1, 1.5, {kSoftSign, 1}),
      RandomModel(kD, 48, 1, 4), RandomModel(kD, 70, 1, 30, {kArctan, 2}),
      Model::Untrained(kD, BaseMetric::kCosine)};
  for (const auto& model : models) {
    SCOPED_TRACE(&model - models);
    Twin twin = Indexed(model, Numbered(Points(4000, 7), kD));
    twin.Apply(Numbered(Points(100, 8), kD, 3950));  // A tail, and dead rows.
    EXPECT_GE(twin.Recall(Points(60, 9)), 0.98);
    for (uint32_t seed = 0; seed < 10; ++seed) {
      const std::vector<float> query = Points(1, seed, 1 + seed % 3);
      EXPECT_EQ(twin.Search(query, {.k = 25, .exact = true}),
                twin.Expected(query, {.k = 25}));
    }
  }
}

TEST(SearchTest, ExactEqualsBruteForceOnEveryTarget) {
  ForEachSimdTarget([] {
    const Twin twin =
        Indexed(RandomModel(kD, 20, 2, 1), Numbered(Points(1100, 1), kD));
    for (uint32_t seed = 0; seed < 5; ++seed) {
      EXPECT_EQ(twin.Search(Points(1, seed), {.exact = true}),
                twin.Expected(Points(1, seed)));
    }
  });
}

TEST(SearchTest, RecallHoldsOnAwkwardData) {
  // Each changes value `column` of point `row`.
  const std::pair<const char*, std::function<float(float, size_t, size_t)>>
      shapes[] = {
          {"two dimensions",
           [](float x, size_t, size_t column) { return column < 2 ? x : 0; }},
          {"unscaled",
           [](float x, size_t, size_t column) {
             return 1e4F + x * std::pow(4.0F, column);
           }},
          {"tiny", [](float x, size_t, size_t) { return x * 1e-12F; }},
          {"binary",
           [](float x, size_t, size_t) { return x > 0 ? 1.0F : 0.0F; }},
          {"heavy tails",
           [](float x, size_t, size_t) { return x * x * x * x * x; }},
          {"far clusters",
           [](float x, size_t row, size_t column) {
             return x + (row % 50 * (column + 1) % 53) * 30;
           }},
          {"constant", [](float, size_t, size_t) { return 4.0F; }},
      };
  for (const auto& [name, shape] : shapes) {
    std::vector<float> vectors = Points(5100, 10);
    for (size_t i = 0; i < vectors.size(); ++i)
      vectors[i] = shape(vectors[i], i / kD, i % kD);
    const std::vector<float> queries(vectors.begin() + 5000 * kD,
                                     vectors.end());
    vectors.resize(5000 * kD);
    EXPECT_GE(Indexed(Euclidean(kD), Numbered(vectors, kD)).Recall(queries),
              0.98)
        << name;
  }
}

TEST(SearchTest, RecallHoldsWhileTheDataDrifts) {
  Twin twin = Indexed(Euclidean(kD), Numbered(Points(5000, 1), kD));
  for (int step = 1; step <= 6; ++step) {
    std::vector<float> moved = Points(350, 10 + step);
    for (float& value : moved) value += 3 * step;
    twin.Apply(
        Numbered({moved.begin(), moved.begin() + 300 * kD}, kD, 10000 * step));
    twin.Settle();
    EXPECT_GE(twin.Recall(std::span(moved).subspan(300 * kD)), 0.98) << step;
  }
}

TEST(SearchTest, CopiesOfOneVectorDoNoHarm) {
  const std::vector<float> original = Points(1, 11, 0.3);
  std::vector<float> vectors;
  for (int i = 0; i < 1000; ++i)
    vectors.insert(vectors.end(), original.begin(), original.end());
  Twin twin = Indexed(Euclidean(kD), Numbered(vectors, kD));
  twin.Apply(Numbered(Points(5000, 12), kD, 1000));
  twin.Settle();
  EXPECT_TRUE(twin.stats().measured_recall.has_value());
  EXPECT_GE(twin.Recall(Points(100, 13)), 0.98);
  for (const size_t k : {7, 1000}) {
    EXPECT_EQ(twin.Search(original, {.k = k}),
              twin.Expected(original, {.k = k}));
  }
}

TEST(SearchTest, DeletedNeighboursDoNotUseUpTheCandidates) {
  Twin twin = Indexed(Euclidean(kD), Numbered(Points(8000, 14), kD));
  Changes changes;
  for (const auto& [distance, id] :
       twin.Expected(std::vector<float>(kD), {.k = 500}))
    changes.deleted.push_back(id);
  twin.Apply(changes);
  EXPECT_GE(twin.Recall(Points(50, 15, 0.2)), 0.98);
}

TEST(SearchTest, AZeroVectorHasAFiniteCosineDistance) {
  Changes changes = Numbered(Points(1200, 16), kD);
  std::fill_n(changes.vectors.begin(), kD, 0);
  const Twin twin = Indexed(Model::Untrained(kD, BaseMetric::kCosine), changes);
  const Results results = twin.Search(std::vector<float>(kD), {.k = 2});
  EXPECT_EQ(results[0], Results::value_type(0, "0"));
  EXPECT_NEAR(results[1].first, 0.5, 1e-5);
  EXPECT_GE(twin.Recall(Points(30, 17)), 0.98);
}

}  // namespace
}  // namespace nearbound
