// Default searches meet their target on data and queries unlike those for which
// a segment's codes and tuning were fitted.
#include "tests/index/twin.h"

namespace nearbound {
namespace {

constexpr size_t kD = 64;
constexpr size_t kLatent = 12;

// Points near a flat of few dimensions, as embeddings are, around `center`.
std::vector<float> Points(size_t count, uint32_t seed, float scale = 1,
                          std::span<const float> center = {}) {
  static const auto lift = RandomModel(kLatent, kD, 1, 1);
  std::vector<float> values =
      lift->Embed(GaussianValues(count * kLatent, seed));
  const std::vector<float> noise =
      GaussianValues(values.size(), seed + 1000, 0.1);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] =
        (values[i] + noise[i]) * scale + (center.empty() ? 0 : center[i % kD]);
  }
  return values;
}

std::vector<float> Joined(std::vector<float> first,
                          const std::vector<float>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TEST(RecallTest, HoldsForABatchOnAnotherScaleWhetherItComesLaterOrAtOnce) {
  const std::vector<float> center = Points(1, 2);
  const std::vector<float> ordinary = Points(12000, 3);
  for (const float scale : {0.01F, 0.03F, 30.0F}) {
    for (const bool at_once : {false, true}) {
      SCOPED_TRACE(testing::Message()
                   << "scale " << scale << ", at once " << at_once);
      Twin twin(Euclidean(kD));
      twin.Apply(Numbered(ordinary, kD));
      if (!at_once) twin.Settle();
      twin.Apply(Numbered(Points(2000, 4, scale, center), kD, 20000));
      twin.Settle();
      EXPECT_EQ(twin.stats().graphs, at_once ? 1 : 2);
      EXPECT_GE(twin.Recall(Points(60, 5, scale, center)), 0.985);
      EXPECT_GE(twin.Recall(Points(60, 6)), 0.98);
    }
  }
}

TEST(RecallTest, HoldsAmongGroupsOfNearCopies) {
  for (const float spread : {0.003F, 0.03F}) {
    std::vector<float> items;
    std::vector<float> inside;
    for (uint32_t group = 0; group < 60; ++group) {
      const std::vector<float> center = Points(1, 100 + group);
      items =
          Joined(std::move(items), Points(200, 200 + group, spread, center));
      inside =
          Joined(std::move(inside), Points(10, 300 + group, spread, center));
    }
    Twin twin(Euclidean(kD));
    twin.Apply(Numbered(items, kD));
    twin.Settle();
    EXPECT_GE(twin.Recall(inside), 0.985) << spread;
    // From afar, one group can fill a walk's beam, until the audit has seen it.
    for (uint32_t seed = 10; seed < 14; ++seed) {
      twin.Recall(Points(50, seed));
      ASSERT_OK(twin.index().AuditRecall({}));
    }
    EXPECT_GE(twin.Recall(Points(100, 7)), 0.98) << spread;
  }
}

TEST(RecallTest, HardQueriesRaiseTheEffortAndEasyOnesLowerItAgain) {
  ManualClock clock;
  Twin twin(Euclidean(kD), {}, {.clock = &clock});
  std::vector<float> items;
  for (uint32_t topic = 0; topic < 300; ++topic) {
    items = Joined(std::move(items), Points(100, 400 + topic, 0.3,
                                            GaussianValues(kD, 800 + topic)));
  }
  twin.Apply(Numbered(items, kD));
  twin.Settle();
  const auto search_and_audit = [&](std::span<const float> queries) {
    for (; !queries.empty(); queries = queries.subspan(kD))
      twin.Search(queries.first(kD));
    ASSERT_TRUE(twin.index().NeedsAudit());
    ASSERT_OK(twin.index().AuditRecall({}));
    EXPECT_FALSE(twin.index().NeedsAudit());
  };

  // These lie between the topics.
  const std::vector<float> held_out = GaussianValues(150 * kD, 8);
  ASSERT_LT(twin.Recall(held_out), 0.96);
  for (uint32_t seed = 10; seed < 16; ++seed)
    search_and_audit(GaussianValues(100 * kD, seed));
  const double raised = twin.stats().effort_factor;
  EXPECT_GT(raised, 1);
  EXPECT_GE(twin.Recall(held_out), 0.98);
  EXPECT_GE(twin.stats().measured_recall.value_or(1), 0.98);

  for (size_t round = 0; round < 30; ++round) {
    search_and_audit(std::span(items).subspan(round * 900 * kD, 64 * kD));
  }
  EXPECT_LT(twin.stats().effort_factor, raised);
}

}  // namespace
}  // namespace nearbound
