// The store's contract. It runs on SQLite, or on the database at TEST_POSTGRES,
// which it empties.
#include "server/store/store.h"

#include <cstdlib>
#include <iostream>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "nearbound/v1/items.pb.h"
#include "server/store/items.h"
#include "server/store/jobs.h"
#include "server/store/operations/mutation.h"
#include "server/store/requests.h"
#include "server/store/schema.h"
#include "server/store/sweep.h"
#include "tests/support/support.h"

namespace nearbound::store {
namespace {

using enum absl::StatusCode;
using Items = std::map<std::string, std::string>;  // From id to vector.

class StoreTest : public testing::Test {
 protected:
  // Wide, so that a few hundred items take a cursor several steps.
  static constexpr int64_t kDimension = 4096;

  void SetUp() override {
    const char* const url = std::getenv("TEST_POSTGRES");
    auto database = url ? OpenPostgres(url) : OpenSqlite(folder_.path());
    ASSERT_OK(database);
    store_.emplace(*std::move(database));
    if (url != nullptr) {
      std::cout << "on PostgreSQL\n";
      ASSERT_OK(store_->Write([](Connection& db) {
        return db.Define("DROP SCHEMA IF EXISTS nearbound CASCADE");
      }));
    }
    graphs_ = url ? GraphCache::InStore(*store_)
                  : GraphCache::InFolder(folder_.path() / "graphs");
    ASSERT_OK(Prepare(*store_));
    ASSERT_OK(store_->Write([&](Connection& db) -> absl::Status {
      ASSIGN_OR_RETURN(
          first_, DraftCollection(db, {.name = "c", .dimension = kDimension}));
      return PublishCollection(db, first_);
    }));
  }

  static std::string VectorOf(char fill) {
    return std::string(kDimension * sizeof(float), fill);
  }

  // An empty vector deletes.
  absl::Status Write(const Items& items, absl::Status outcome = {}) {
    std::vector<ItemRow> rows;
    for (const auto& [id, vector] : items) rows.push_back({id, vector});
    return store_->Write([&](Connection& db) -> absl::Status {
      RETURN_IF_ERROR(WriteVersion(db, "c", 0, [&](Head& head) {
                        return WriteItems(db, head, rows);
                      }).status());
      return outcome;
    });
  }

  static void Apply(std::string_view id, std::string_view vector, Items& copy) {
    if (vector.empty()) {
      copy.erase(std::string(id));
    } else {
      copy[std::string(id)] = vector;
    }
  }

  // Stops after `most` rows, and checks that no id comes twice.
  absl::Status Step(ItemCursor& cursor, Items& copy, size_t most = SIZE_MAX) {
    visited_.clear();
    return store_->Read([&](Connection& db) {
      return cursor.Next(db, [&](const ItemRow& row) {
        EXPECT_LT(visited_.size(), most);
        EXPECT_TRUE(visited_.emplace(row.id).second) << row.id;
        Apply(row.id, row.vector, copy);
        return visited_.size() < most;
      });
    });
  }

  Head head() { return *store_->Get(ReadHead, first_); }
  // A negative retention makes everything old.
  absl::Status ForgetHistory() { return Sweep(*store_, *graphs_, -1000, {}); }

  ScratchFolder folder_;
  std::optional<Store> store_;
  std::unique_ptr<GraphCache> graphs_;
  Head first_;
  std::set<std::string> visited_;  // By the last Step.
};

TEST_F(StoreTest, AWholeCursorHasExactlyTheItemsOfItsVersion) {
  std::mt19937 random(1);
  Items truth;
  const auto write = [&](int count) {
    Items batch;
    for (int i = 0; i < count; ++i) {
      batch[std::to_string(random() % 900)] =
          random() % 5 == 0 ? "" : VectorOf(static_cast<char>(random()));
    }
    ASSERT_OK(Write(batch));
    for (const auto& [id, vector] : batch) Apply(id, vector, truth);
  };
  write(1500);
  ItemCursor cursor(head());
  Items copy;
  int whole_steps = 0;
  for (int step = 0; step < 24; ++step) {
    ASSERT_OK(Step(cursor, copy));
    if (cursor.whole()) {
      ++whole_steps;
      ASSERT_EQ(cursor.head().version, head().version);
      ASSERT_TRUE(copy == truth) << "step " << step;
    }
    write(step % 8 == 7 ? 1500 : 5);
  }
  EXPECT_GT(whole_steps, 10);
  EXPECT_LT(whole_steps, 23);
  EXPECT_EQ(*store_->Get(CountItems, first_.uid), truth.size());
}

TEST_F(StoreTest, AReadThatOutlastsTheRetentionFinishesWhileDeletesGoOn) {
  std::mt19937 random(2);
  Items truth;
  for (int i = 0; i < 300; ++i) truth[std::to_string(i)] = VectorOf(1);
  ASSERT_OK(Write(truth));
  ItemCursor cursor(head());
  Items copy;
  int steps = 0;
  for (; !cursor.whole(); ++steps) {
    ASSERT_LT(steps, 100);
    for (const std::string& vector : {std::string(), {}, VectorOf(2)}) {
      const std::string id = std::to_string(random() % 300);
      ASSERT_OK(Write({{id, vector}}));
      Apply(id, vector, truth);
    }
    ASSERT_OK(Step(cursor, copy, 10));
    ASSERT_OK(ForgetHistory());
  }
  EXPECT_GT(steps, 25);
  EXPECT_TRUE(copy == truth);
}

TEST_F(StoreTest, AResumedCursorSeesOnlyLaterChangesAndAFreshOneNoDeletions) {
  Items copy;
  Items deletions;
  for (int i = 0; i < 200; ++i) {
    copy[std::to_string(i)] = VectorOf(1);
    if (i > 0) deletions[std::to_string(i)] = "";
  }
  ASSERT_OK(Write(copy));
  const Head saved = head();
  ASSERT_OK(Write(deletions));
  ASSERT_OK(Write({{"new", VectorOf(2)}}));

  ItemCursor resumed = ItemCursor::Resume(saved, saved.version, saved.stamp);
  size_t visits = 0;
  for (; !resumed.whole(); visits += visited_.size()) {
    ASSERT_OK(Step(resumed, copy, 70));
  }
  EXPECT_EQ(visits, 200);
  EXPECT_TRUE(copy == (Items{{"0", VectorOf(1)}, {"new", VectorOf(2)}}));

  ItemCursor fresh(head());
  ASSERT_OK(Step(fresh, copy));
  EXPECT_EQ(visited_, (std::set<std::string>{"0", "new"}));

  ASSERT_OK(ForgetHistory());
  resumed = ItemCursor::Resume(saved, saved.version, saved.stamp);
  EXPECT_TRUE(FailsWith(Step(resumed, copy), kAborted, "retention"));
  resumed = ItemCursor::Resume(saved, head().version, head().stamp);
  ASSERT_OK(Step(resumed, copy));
  EXPECT_TRUE(resumed.whole() && visited_.empty());
}

TEST_F(StoreTest, AWaitForWritesNamesTheirCollections) {
  using std::chrono::milliseconds;
  Database& database = store_->database();
  EXPECT_EQ(database.WaitForWrite(milliseconds(0)).all, database.shared());
  if (!database.shared()) return;
  ASSERT_OK(Write({{"a", VectorOf(1)}}));
  const Writes writes = database.WaitForWrite(milliseconds(60'000));
  EXPECT_TRUE(writes.waited && !writes.all);
  EXPECT_EQ(writes.names, std::vector<std::string>{"c"});

  ASSERT_OK(ForgetHistory());
  const Writes none = database.WaitForWrite(milliseconds(50));
  EXPECT_TRUE(!none.all && none.names.empty());
}

TEST_F(StoreTest, AFailedWriteLeavesNothingBehind) {
  EXPECT_TRUE(FailsWith(Write({{"a", VectorOf(1)}}, absl::InternalError("no")),
                        kInternal, "no"));
  EXPECT_TRUE(FailsWith(store_->Write([](Connection& db) {
    return db
        .ChangeMany("INSERT INTO requests VALUES ($1, 0, NULL)", 2000,
                    [](size_t, auto& bound) { bound = {"twice"}; })
        .status();
  }),
                        kInternal, "requests"));
  EXPECT_EQ(head().version, first_.version);
  EXPECT_EQ(*store_->Get(CountItems, first_.uid), 0);
  EXPECT_OK(Write({{"a", VectorOf(1)}}));
}

TEST_F(StoreTest, RivalWritersTakeConsecutiveVersionsAndAFollowerMissesNone) {
  constexpr int kWriters = 4;
  constexpr int kWrites = 15;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([this, writer] {
      for (int i = 0; i < kWrites; ++i) {
        EXPECT_OK(Write({{std::to_string(writer * kWrites + i), VectorOf(1)}}));
      }
    });
  }
  ItemCursor cursor(first_);
  for (Items copy; copy.size() < kWriters * kWrites && !HasFailure();) {
    ASSERT_OK(Step(cursor, copy));
    ASSERT_EQ(copy.size(), cursor.head().version - first_.version);
  }
}

TEST_F(StoreTest, OnlyACursorBehindTheHorizonMustStartAgain) {
  ASSERT_OK(Write({{"a", VectorOf(1)}, {"b", VectorOf(2)}}));
  ItemCursor behind(head());
  Items copy;
  ASSERT_OK(Step(behind, copy));
  ASSERT_OK(Write({{"a", ""}}));
  ItemCursor current = behind;
  ASSERT_OK(Step(current, copy));

  ASSERT_OK(ForgetHistory());
  ASSERT_OK(Write({{"c", VectorOf(3)}}));
  EXPECT_TRUE(FailsWith(Step(behind, copy), kAborted, "retention"));
  ASSERT_OK(Step(current, copy));
  EXPECT_EQ(copy.size(), 2);

  ItemCursor fresh(head());
  Items reloaded;
  ASSERT_OK(Step(fresh, reloaded));
  EXPECT_TRUE(reloaded == copy);
}

TEST_F(StoreTest, AVersionWrittenAgainAfterARestoreIsNoticed) {
  ASSERT_OK(Write({{"lost", VectorOf(1)}}));
  ItemCursor cursor(head());
  Items copy;
  ASSERT_OK(Step(cursor, copy));
  ASSERT_OK(store_->Write([&](Connection& db) -> absl::Status {
    RETURN_IF_ERROR(db.Execute("DELETE FROM versions WHERE version > $1",
                               {first_.version}));
    return db.Execute("UPDATE collections SET version = $1", {first_.version});
  }));
  ASSERT_OK(Write({{"other", VectorOf(2)}}));
  ASSERT_EQ(head().version, cursor.head().version);
  EXPECT_TRUE(FailsWith(Step(cursor, copy), kAborted, "restored"));
}

TEST_F(StoreTest, OfSimultaneousRetriesOneMakesTheChangeAndAllGetItsReply) {
  std::atomic<int> made = 0;
  std::vector<std::jthread> retries(12);
  for (std::jthread& retry : retries) {
    retry = std::jthread([&] {
      v1::DeleteItemsResponse reply;
      const operations::Mutation mutation = {
          .store = *store_,
          .collection = "c",
          .named = "c",
          .request_id = "id",
          .reply = reply,
          .stop = absl::OkStatus,
          .committed = [&](const Head* written) {
            made += written != nullptr;
          }};
      EXPECT_OK(mutation.WriteVersion(
          [&](Connection&, Head& head) {
            reply.set_deleted_count(head.version);
            return absl::OkStatus();
          },
          {.small = true}));
      EXPECT_EQ(reply.deleted_count(), first_.version + 1);
    });
  }
  retries.clear();
  EXPECT_EQ(made, 1);
  EXPECT_EQ(head().version, first_.version + 1);
}

TEST_F(StoreTest, SmallWritesShareACommitAndEachFailsAlone) {
  constexpr int kWriters = 24;
  constexpr int kRounds = 10;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  const auto write = [&](const std::string& id, int fault) {
    const std::string vector = VectorOf(1);
    const ItemRow row = {id, vector};
    return store_->Write(
        "c", {.small = true}, [&](Connection& db, VersionBatch& versions) {
          return versions
              .Write(
                  db, "c", 0,
                  [&](Head& head) -> absl::Status {
                    std::this_thread::sleep_for(std::chrono::milliseconds(1));
                    ++head.judgements;
                    RETURN_IF_ERROR(WriteItems(db, head, {&row, 1}));
                    if (fault == 1) return absl::CancelledError("gave up");
                    if (fault == 2) throw std::bad_alloc();
                    return db
                        .ChangeMany("INSERT INTO requests VALUES ($1, 0, NULL)",
                                    fault == 3 ? 3 : 1,
                                    [&](size_t, auto& bound) { bound = {id}; })
                        .status();
                  })
              .status();
        });
  };
  for (int writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&, writer] {
      for (int round = 0; round < kRounds; ++round) {
        const std::string id = std::to_string(writer * kRounds + round);
        const int fault = writer % 4;
        constexpr absl::StatusCode kExpected[] = {
            kOk, kCancelled, kResourceExhausted, kInternal};
        EXPECT_EQ(write(id, fault).code(), kExpected[fault]);
        // Another connection sees it as soon as it is acknowledged.
        EXPECT_EQ(store_->Get(FindReply, id)->has_value(), fault == 0);
      }
    });
  }
  writers.clear();
  constexpr int kMade = kWriters / 4 * kRounds;
  EXPECT_EQ(*store_->Get(CountItems, first_.uid), kMade);
  EXPECT_EQ(head().version, first_.version + kMade);
  EXPECT_EQ(head().judgements, kMade);
  const auto commits = store_->Get([](Connection& db) {
    return db.QueryInt("SELECT count(*) FROM versions", {});
  });
  EXPECT_LT(**commits, kMade / 2);
}

TEST_F(StoreTest, AStatementMayTakeLongWhileTheDatabaseWorksOnIt) {
  if (!store_->database().shared())
    GTEST_SKIP() << "only PostgreSQL can fall silent";
  EXPECT_OK(store_->Read(
      [](Connection& db) { return db.Execute("SELECT pg_sleep(7)", {}); }));
}

TEST_F(StoreTest, AReplacedWorkerCannotWriteItsJob) {
  const auto update = [&](const JobRow& row, int64_t fence) {
    return store_->Write(
        [&](Connection& db) { return UpdateJob(db, row, fence); });
  };
  JobRow job = {.uid = first_.uid, .id = 1};
  ASSERT_OK(store_->Write([&](Connection& db) { return InsertJob(db, job); }));
  job.fence = 1;
  ASSERT_OK(update(job, 0));
  EXPECT_TRUE(FailsWith(update(job, 0), kAborted, "taken over"));

  JobRow successor = job;
  successor.fence = 2;
  ASSERT_OK(update(successor, 1));
  job.ended = successor.ended = true;
  EXPECT_TRUE(FailsWith(update(job, 1), kAborted, "taken over"));
  EXPECT_OK(update(successor, 2));
  EXPECT_TRUE(FailsWith(update(successor, 2), kAborted, "cancelled"));
}

TEST_F(StoreTest, AGraphIsReplacedWhole) {
  const GraphKey key = {first_.uid, -5};
  for (const std::string& graph : {std::string(9 << 20, 'a'), {"short"}}) {
    ASSERT_OK(graphs_->Save(key, graph));
    EXPECT_TRUE(*graphs_->Load(key) == graph);
  }
  ASSERT_EQ(graphs_->List()->size(), 1);
  EXPECT_EQ(graphs_->List()->front().key.model_hash, -5);
  ASSERT_OK(graphs_->Remove(key));
  EXPECT_EQ(*graphs_->Load(key), "");
}

TEST_F(StoreTest, AMigrationIsAppliedWholeOrNotAtAllAndIsNeverUndone) {
  const auto migrate = [&](std::string_view next) {
    std::vector<std::string_view> all(Migrations().begin(), Migrations().end());
    all.push_back(next);
    return store_->Write([&](Connection& db) { return Migrate(db, all); });
  };
  ASSERT_OK(Write({{"a", VectorOf(1)}}));
  EXPECT_FALSE(migrate("DELETE FROM items; NOT SQL").ok());
  EXPECT_OK(Prepare(*store_));

  const char* const add = "ALTER TABLE meta ADD COLUMN added BLOB";
  EXPECT_OK(migrate(add));
  EXPECT_OK(migrate(add));
  EXPECT_EQ(*store_->Get(CountItems, first_.uid), 1);
  EXPECT_TRUE(FailsWith(Prepare(*store_), kFailedPrecondition, "Upgrade"));
}

}  // namespace
}  // namespace nearbound::store
