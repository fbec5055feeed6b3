// Writes, maintenance, restarts and changes of model.

#include "index/index.h"

#include <atomic>
#include <random>
#include <thread>

#include "base/hash.h"
#include "base/thread_pool.h"
#include "tests/index/twin.h"

namespace nearbound {
namespace {

constexpr size_t kD = 10;

Changes Items(size_t first, size_t count, uint32_t seed) {
  return Numbered(GaussianValues(count * kD, seed), kD, first);
}

Changes Deletion(size_t first, size_t count) {
  return {.deleted = Items(first, count, 0).ids};
}

std::vector<float> Queries(size_t count = 80) {
  return GaussianValues(count * kD, 999);
}

TEST(IndexTest, AnEmptyIndexAnswersWithNothing) {
  Twin twin(Euclidean(kD));
  EXPECT_THAT(twin.Search(Queries(1)), testing::IsEmpty());
  twin.Apply(Items(0, 1500, 1));
  twin.Settle();
  twin.Apply(Deletion(0, 1500));
  EXPECT_THAT(twin.Search(Queries(1)), testing::IsEmpty());
  twin.Settle();
  EXPECT_EQ(twin.stats().dead_rows, 0);
  EXPECT_EQ(twin.stats().memory_bytes, 0);
  EXPECT_EQ(twin.stats().disk_bytes, 0);
}

TEST(IndexTest, StatsTellWhenSearchesAreAtFullSpeed) {
  Twin twin(Euclidean(kD));
  twin.Apply(Items(0, 500, 1));
  EXPECT_FALSE(twin.index().NeedsMaintenance());
  EXPECT_EQ(twin.stats().unindexed_items, 0);
  EXPECT_EQ(twin.stats().measured_recall, std::nullopt);
  twin.Apply(Items(500, 5500, 2));
  EXPECT_EQ(twin.stats().unindexed_items, 6000);
  twin.Settle();
  EXPECT_EQ(twin.stats().items, 6000);
  EXPECT_GE(twin.stats().measured_recall.value(), 0.99);
  EXPECT_NEAR(twin.stats().memory_bytes, 6000 * Index::BytesFor(kD, "1234"),
              6000 * 4);
}

TEST(IndexTest, AnUpdatedItemIsFoundOnlyByItsNewVector) {
  Twin twin(Euclidean(2));
  twin.Apply(Numbered(GaussianValues(2 * 1999, 1), 2));
  twin.Apply({{"x"}, {0, 0}});
  twin.Settle();
  const auto before = twin.index().Pin();
  twin.Apply({{"x"}, {9, 9}});
  for (const std::vector<float>& place : {std::vector<float>{0, 0}, {9, 9}}) {
    for (const size_t k : {1, 2000}) {
      EXPECT_EQ(twin.Search(place, {.k = k}), twin.Expected(place, {.k = k}));
    }
  }
  EXPECT_EQ(twin.stats().items, 2000);
  EXPECT_THAT(before->Find("x"), testing::ElementsAre(0, 0));
}

TEST(IndexTest, AFailedWriteChangesNothing) {
  Twin twin(Euclidean(kD));
  twin.Apply(Items(0, 10, 1));
  Changes changes = Items(5, 10, 2);
  const Workers stopped(nullptr, [] { return absl::CancelledError("stop"); });
  EXPECT_TRUE(FailsWith(twin.index().Apply(changes, stopped),
                        absl::StatusCode::kCancelled, "stop"));
  changes.vectors.pop_back();
  EXPECT_TRUE(FailsWith(twin.index().Apply(changes, {}),
                        absl::StatusCode::kInvalidArgument, "99 values"));
  EXPECT_EQ(twin.Search(Queries(1), {.k = 99}),
            twin.Expected(Queries(1), {.k = 99}));
}

TEST(IndexTest, InterruptedMaintenanceLeavesASoundIndex) {
  Twin twin(Euclidean(kD));
  twin.Apply(Items(0, 1500, 1));
  for (int patience = 1; twin.index().NeedsMaintenance(); patience *= 2) {
    int checks = 0;
    const absl::Status status = twin.index().Maintain(Workers(nullptr, [&] {
      return ++checks > patience ? absl::CancelledError("stop")
                                 : absl::OkStatus();
    }));
    EXPECT_EQ(status.ok(), checks <= patience);
    EXPECT_GE(twin.Recall(Queries(10)), 0.98);
  }
}

// The stop check runs in the middle of maintenance, so it can stand for a
// writer.
TEST(IndexTest, WritesDuringMaintenanceAreKept) {
  Twin twin(Euclidean(kD));
  uint32_t seed = 0;
  const auto tagged = [&](size_t first, size_t count) {
    Changes changes = Items(first, count, ++seed);
    changes.metadata.assign(count, {{"odd", seed % 2 == 1}});
    return changes;
  };
  const Predicate odd = [](const Metadata& metadata) {
    return std::get<bool>(metadata[0].second);
  };
  // The first build, a second segment, then a merge without the dead rows.
  for (const auto& [first, count] :
       {std::pair(0, 3000), {3000, 1200}, {500, 1500}}) {
    twin.Apply(tagged(first, count));
    int checks = 0;
    ASSERT_OK(twin.index().Maintain(Workers(nullptr, [&] {
      if (++checks < 4) {
        twin.Apply(tagged(2990 + seed, 20));
        twin.Apply(Deletion(2980 + 2 * seed, 5));
        const Changes update = tagged(40 * seed, 400 / checks);
        twin.Apply(
            {.updated = update.ids, .updated_metadata = update.metadata});
      }
      return absl::OkStatus();
    })));
    EXPECT_EQ(twin.Search(Queries(1), {.k = 9999}),
              twin.Expected(Queries(1), {.k = 9999}));
    const Filter filter = ParseOrDie("odd = true");
    EXPECT_EQ(twin.Search(Queries(1), {9999, filter}),
              twin.Expected(Queries(1), {9999, filter}, odd));
    EXPECT_GE(twin.Recall(Queries(20), {.filter = filter}, odd), 0.98);
  }
}

TEST(IndexTest, SurvivorsOfChurnStayReachableAndDeadRowsGo) {
  Twin twin(Euclidean(kD));
  twin.Apply(Items(0, 5000, 1));
  twin.Settle();
  const size_t fresh_memory = twin.stats().memory_bytes;
  for (size_t round = 0; round < 20; ++round) {
    twin.Apply(Deletion(round * 500, 500));
    twin.Apply(Items(5000 + round * 500, 500, 2 + round));
    twin.Apply(Items(2000 + round * 500, 250, 100 + round));
    twin.Settle();
    EXPECT_LE(twin.stats().dead_rows, 1000);
  }
  EXPECT_LE(twin.stats().memory_bytes, 1.3 * fresh_memory);
  EXPECT_TRUE(twin.stats().measured_recall.has_value());
  EXPECT_GE(twin.Recall(Queries()), 0.98);
  for (const auto& [id, item] : twin.items()) {
    ASSERT_EQ(twin.Search(item.raw)[0].second, id);
  }
}

// Each stop check stands for a piece of work.
TEST(IndexTest, AnUpdateMakesNoRowsAndNoWork) {
  Twin twin(Euclidean(kD));
  twin.Apply(Items(0, 3000, 1));
  twin.Settle();
  twin.Apply(
      {.updated = Deletion(0, 1000).deleted,
       .updated_metadata = std::vector<Metadata>(1000, {{"new", true}})});
  EXPECT_EQ(twin.index().Pin()->Count(ParseOrDie("new = TRUE")).value(), 1000);
  EXPECT_EQ(twin.stats().dead_rows, 0);
  EXPECT_FALSE(twin.index().NeedsMaintenance(Index::Pace::kThorough));
}

TEST(IndexTest, ChangingOnlyMetadataNeedsNoLinking) {
  Twin twin(Euclidean(kD));
  const auto work_to_merge = [&](const Changes& changes) {
    twin.Apply(changes);
    int checks = 0;
    EXPECT_OK(twin.index().Maintain(Workers(nullptr, [&] {
      ++checks;
      return absl::OkStatus();
    })));
    EXPECT_EQ(twin.stats().dead_rows, 0);
    return checks;
  };
  work_to_merge(Items(0, 20000, 1));
  Changes changes = Items(0, 8000, 1);
  changes.metadata.assign(8000, {{"seen", true}});
  const int same_vectors = work_to_merge(changes);
  EXPECT_EQ(twin.index().Pin()->Count(ParseOrDie("seen = true")).value(), 8000);
  EXPECT_LT(same_vectors + 20000 / 64, work_to_merge(Items(0, 8000, 2)));
}

class SavedGraphTest : public testing::Test {
 protected:
  SavedGraphTest() {
    twin_.Apply(Items(0, 5000, 1));
    twin_.Settle();
    saved_ = twin_.index().Pin()->SaveGraph(0);
  }

  const std::shared_ptr<const Model> model_ = RandomModel(kD, 16, 1);
  Twin twin_{model_};
  std::string saved_;
};

TEST_F(SavedGraphTest, AnotherIndexLinksItsRowsWithIt) {
  twin_.Reload(model_);
  ASSERT_OK(twin_.index().AdoptGraph(saved_, {}));
  EXPECT_FALSE(twin_.index().NeedsMaintenance());
  EXPECT_EQ(twin_.stats().graphs, 1);
  EXPECT_GE(twin_.Recall(Queries()), 0.98);
}

TEST_F(SavedGraphTest, ItFitsAnotherStateOfTheCollection) {
  twin_.Apply(Deletion(0, 200));
  twin_.Apply(Items(4900, 400, 2));
  twin_.Reload(model_);
  ASSERT_OK(twin_.index().AdoptGraph(saved_, {}));
  EXPECT_EQ(twin_.stats().unindexed_items, 0);
  EXPECT_GE(twin_.Recall(Queries()), 0.98);

  twin_.Apply(Items(0, 5300, 3));
  twin_.Reload(model_);
  ASSERT_OK(twin_.index().AdoptGraph(saved_, {}));
  EXPECT_GE(twin_.Recall(Queries()), 0.98);
}

TEST_F(SavedGraphTest, DamageIsDetected) {
  const auto refused = [&](const std::string& bytes, const char* reason) {
    return FailsWith(twin_.index().AdoptGraph(bytes, {}),
                     absl::StatusCode::kInvalidArgument, reason);
  };
  const auto sealed = [](std::string body) {
    const uint64_t checksum = StableHash(body);
    return body.append(AsBytes<uint64_t>({&checksum, 1}));
  };
  twin_.Reload(model_);
  EXPECT_TRUE(refused(sealed("x"), "cut short"));
  EXPECT_TRUE(refused(saved_.substr(0, saved_.size() / 2), "checksum"));
  std::string body = saved_.substr(0, saved_.size() - 8);
  EXPECT_TRUE(refused(sealed(body + "x"), "malformed"));
  EXPECT_TRUE(refused(sealed("x" + body), "another format"));
  body.replace(body.size() - 400, 400, 400, '\x7F');  // Links to no node.
  EXPECT_TRUE(refused(body + saved_.substr(body.size()), "checksum"));
  EXPECT_TRUE(refused(sealed(body), "malformed"));
  twin_.Reload(RandomModel(kD, 16, 2));
  EXPECT_TRUE(refused(saved_, "another model"));
  twin_.Settle();
  EXPECT_GE(twin_.Recall(Queries()), 0.98);
}

TEST(IndexTest, RelinkingAgainAndAgainIsAsGoodAsBuilding) {
  Twin twin(Euclidean(kD));
  twin.Apply(Items(0, 3000, 1));
  twin.Settle();
  std::shared_ptr<const Model> model;
  for (uint32_t seed = 0; seed < 5; ++seed) {
    const auto old = twin.index().Pin();
    twin.Apply(Items(2900 + 50 * seed, 100, 10 + seed));
    model = RandomModel(kD, 16, seed);
    twin.Reload(model);
    ASSERT_OK(twin.index().Relink(*old, {}));
    EXPECT_FALSE(twin.index().NeedsMaintenance());
  }
  const double relinked = twin.Recall(Queries(200), {.effort = 1});
  twin.Reload(model);
  twin.Settle();
  EXPECT_GE(relinked, twin.Recall(Queries(200), {.effort = 1}) - 0.015);
}

TEST(IndexTest, RandomOperationsAgreeWithABruteForceTwin) {
  ThreadPool pool(1);
  for (uint32_t seed = 1; seed <= 3; ++seed) {
    std::mt19937 random(seed);
    std::shared_ptr<const Model> model = Euclidean(kD);
    // With the later seeds the tail is sealed early and segments stay small.
    MemoryBudget memory(seed == 1 ? 1 << 30 : 14 << 20);
    const ScratchFolder folder;
    Twin twin(model, Workers(&pool),
              {std::make_shared<SegmentFolder>(
                   folder.path(), SegmentFolder::Lifetime::kLasting),
               &memory});
    std::string saved;
    double recall = 0;
    constexpr int kSteps = 100;
    for (int step = 0; step < kSteps; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      const size_t count = 1 + random() % (step % 3 == 0 ? 1200 : 20);
      const int operation = random() % 20;
      if (operation < 9) {
        // Few seeds, so that vectors recur under other ids and their own.
        Changes changes = Items(random() % 4000, count, random() % 30);
        for (size_t i = 0; i < count; ++i) {
          changes.metadata.push_back(
              {{"n", static_cast<int64_t>(random() % 100)}});
        }
        twin.Apply(operation < 6
                       ? changes
                       : Changes{.updated = changes.ids,
                                 .updated_metadata = changes.metadata});
      } else if (operation < 12) {
        twin.Apply(Deletion(random() % 4000, count));
      } else if (operation < 17) {
        ASSERT_OK(twin.index().Maintain(Workers(&pool)));
        if (operation % 2 == 0 && twin.stats().graphs > 0)
          saved = twin.index().Pin()->SaveGraph(0);
      } else if (operation < 18) {
        twin.WriteCheckpoint();
        ASSERT_OK(twin.Reopen());
      } else if (operation < 19) {
        twin.Reload(model);
        if (!saved.empty()) {
          ASSERT_OK(twin.index().AdoptGraph(saved, Workers(&pool)));
        }
      } else {
        const auto old = twin.index().Pin();
        model =
            RandomModel(kD, 8 + random() % 70, random(), 0.5 + random() % 4);
        saved.clear();
        twin.Reload(model);
        ASSERT_OK(twin.index().Relink(*old, Workers(&pool)));
      }
      const int64_t bound = random() % 150;
      const Predicate matches = [&](const Metadata& metadata) {
        return std::get<int64_t>(metadata[0].second) < bound;
      };
      SearchOptions options{1 + random() % 30,
                            ParseOrDie("n < " + std::to_string(bound))};
      const std::vector<float> query = GaussianValues(kD, random());
      recall += twin.Recall(query, options, matches) / kSteps;
      options.exact = true;
      ASSERT_EQ(twin.Search(query, options),
                twin.Expected(query, options, matches));
      ASSERT_EQ(twin.stats().items, twin.items().size());
    }
    EXPECT_GE(recall, 0.98) << "seed " << seed;
  }
}

// Each write moves a whole group of items and stamps them, so a torn or stale
// snapshot shows in the count of one stamp.
TEST(IndexTest, ReadersSeeWholeWritesWhileAllElseGoesOn) {
  constexpr int64_t kGroup = 100;
  Index index(Euclidean(kD));
  ASSERT_OK(index.Apply(Items(0, 2000, 1), {}));
  std::atomic<int64_t> acknowledged = 0;
  std::atomic<int> maintained = 0;
  const std::jthread maintainer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      maintained += index.NeedsMaintenance();
      EXPECT_OK(index.Maintain({}));
      std::this_thread::yield();
    }
  });
  const std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const int64_t stamp = acknowledged;
      const auto snapshot = index.Pin();
      EXPECT_EQ(snapshot->stats().items, 2000);
      EXPECT_GE(snapshot->Count(ParseOrDie("stamp >= " + std::to_string(stamp)))
                    .value(),
                stamp > 0 ? kGroup : 0);
      EXPECT_EQ(snapshot->Count(ParseOrDie("stamp > 0")).value() % kGroup, 0);
      const Query query{snapshot->Find("150")};
      EXPECT_EQ(
          snapshot->Search({&query, 1}, {.exact = true}, {}).value()[0][0].id,
          "150");
      EXPECT_EQ(snapshot->Search({&query, 1}, {}, {}).value()[0].size(), 10);
    }
  });
  for (int64_t stamp = 1; maintained < 5; ++stamp) {
    Changes changes = Items(stamp % 20 * kGroup, kGroup, 1 + stamp);
    changes.metadata.assign(kGroup, {{"stamp", stamp}});
    ASSERT_OK(index.Apply(changes, {}));
    acknowledged = stamp;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace
}  // namespace nearbound
