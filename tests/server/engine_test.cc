// The engine's parts one step at a time, by a clock that the test moves.
#include <latch>
#include <set>

#include "server/engine/admission.h"
#include "tests/server/in_process.h"

namespace nearbound {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

// A base class, so that the clock is there before the runtime.
struct HasClock {
  ManualClock clock;
};

class EngineTest : protected HasClock, public InProcessTest {
 protected:
  EngineTest() : InProcessTest(clock) {}

  Collection& collection() { return *catalog_.All().at(0); }

  void Settle() {
    clock.Advance(seconds(2));
    while (collection().upkeep.ShouldMaintain()) collection().upkeep.Maintain();
  }

  int64_t ImportModel() {
    v1::ImportModelRequest request;
    for (int i = 0; i < dimension_; ++i)
      request.mutable_matrix()->add_rows()->add_values(i + 1);
    return Make<v1::Model>("ImportModel", request).version();
  }
};

TEST_F(EngineTest, APreviewIsKeptWhileInUseAndGivesWayToOtherWork) {
  Create(4);
  Upsert("item", 100, 0);
  const int64_t version = ImportModel();
  Preview& preview = collection().preview;
  const size_t without = runtime_.memory.reserved();
  ASSERT_OK(preview.Pin(version, {}));
  clock.Advance(minutes(4));
  ASSERT_OK(preview.Pin(version, {}));
  clock.Advance(minutes(4));
  EXPECT_FALSE(preview.Expired());
  clock.Advance(minutes(2));
  EXPECT_TRUE(preview.Expired());

  EXPECT_GT(runtime_.memory.reserved(), without);
  EXPECT_OK(runtime_.memory.Reserve(runtime_.memory.limit() - without,
                                    MemoryBudget::Purpose::kCall,
                                    "all that is left"));
}

TEST_F(EngineTest, ACheckpointFallsDueWellWithinTheRetention) {
  Create(4);
  Upsert("item", 1500, 0);
  Settle();
  Upkeep& upkeep = collection().upkeep;
  upkeep.Save();
  clock.Advance(minutes(60));
  EXPECT_FALSE(upkeep.ShouldSave());

  Upsert("first", 1, 0);
  ASSERT_TRUE(upkeep.ShouldSave());
  upkeep.Save();
  Upsert("second", 1, 0);
  EXPECT_FALSE(upkeep.ShouldSave());
  clock.Advance(runtime_.retention / 4);
  EXPECT_TRUE(upkeep.ShouldSave());
}

TEST_F(EngineTest, ASwitchThatFailsWhenReadyLeavesTheLiveModel) {
  Create(4);
  Upsert("item", 1500, 0);
  Settle();
  const HashedModel model =
      runtime_.store.Get(LoadModel, collection().schema(), ImportModel())
          .value();
  ModelSwitch& model_switch = collection().model_switch;
  std::set<ModelStage> stages;
  const Workers watching(nullptr, [&, mutex = std::make_shared<Mutex>()] {
    const MutexLock lock(*mutex);
    stages.insert(model_switch.stage());
    return absl::OkStatus();
  });
  const size_t before = runtime_.memory.reserved();
  EXPECT_TRUE(FailsWith(
      model_switch.SwitchTo(model, ModelSwitch::Requester::kUser, watching,
                            [] { return absl::AbortedError("no"); }),
      absl::StatusCode::kAborted, "no"));
  EXPECT_THAT(stages, testing::IsSupersetOf(
                          {ModelStage::kBuilding, ModelStage::kReady}));
  EXPECT_EQ(model_switch.stage(), ModelStage::kLive);
  EXPECT_EQ(collection().live.Pin()->model_version, 0);
  // The live index may have been merged meanwhile.
  EXPECT_LE(runtime_.memory.reserved(), before);
}

TEST_F(EngineTest, ASearchThatNoWalkCanServeLeavesTheFrontEndsThread) {
  Create(1024);
  const auto search_thread = [&] {
    v1::SearchRequest request;
    request.add_queries()->set_id("noise0");
    std::thread::id thread;
    Make<v1::SearchResponse>("Search", request, &thread);
    return thread;
  };
  Upsert("noise", 10, 0);
  // A quick search that happens to be preempted moves too.
  for (int tries = 0; search_thread() != std::this_thread::get_id(); ++tries)
    ASSERT_LT(tries, 100);

  Upsert("noise", 4200, 0);
  Settle();
  ASSERT_EQ(collection().live.Pin()->snapshot->stats().unindexed_items, 0);
  EXPECT_NE(search_thread(), std::this_thread::get_id());
}

TEST_F(EngineTest, SlowedWritersHoldOnlyAFewOfTheThreads) {
  Create(1);
  for (const char* prefix : {"a", "b"}) Upsert(prefix, 50'001, 0);
  std::latch released(1);
  const Workers holding(nullptr, [&] {
    released.wait();
    return absl::CancelledError("enough");
  });
  std::vector<std::jthread> slowed(16);
  for (std::jthread& writer : slowed) {
    writer = std::jthread([&] {
      EXPECT_TRUE(absl::IsCancelled(
          AdmitItems(runtime_, collection().live, {}, holding).status()));
    });
  }
  while (runtime_.waiting_writers < slowed.size()) std::this_thread::yield();
  const Workers impatient(nullptr,
                          [] { return absl::CancelledError("slowed"); });
  EXPECT_OK(AdmitItems(runtime_, collection().live, {}, impatient));
  released.count_down();
}

}  // namespace
}  // namespace nearbound
