// Segments on disk: their files, their memory, and when they are merged.
#include <fstream>
#include <sstream>

#include "base/hash.h"
#include "tests/index/twin.h"

namespace nearbound {
namespace {

namespace fs = std::filesystem;
using std::chrono::minutes;

constexpr size_t kD = 32;

Changes Items(size_t first, size_t count, uint32_t seed) {
  return Numbered(GaussianValues(count * kD, seed), kD, first);
}

std::string Contents(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

class SegmentTest : public testing::Test {
 protected:
  explicit SegmentTest(size_t limit = 1 << 30) : memory_(limit) {}

  std::vector<fs::path> Files() const {
    std::vector<fs::path> files;
    for (const fs::path& path : fs::directory_iterator(folder_.path())) {
      if (path.extension() == ".segment") files.push_back(path);
    }
    return files;
  }

  bool FolderHolds(std::string_view bytes) const {
    return std::ranges::any_of(
        fs::directory_iterator(folder_.path()), [&](const fs::path& path) {
          return Contents(path).find(bytes) != std::string::npos;
        });
  }

  // Long enough to end a burst of writes, and too short to count as idle.
  void Pause() { clock_.Advance(std::chrono::milliseconds(100)); }

  void ExpectExact() const {
    const std::vector<float> query = GaussianValues(kD, 99);
    EXPECT_EQ(twin_.Search(query, {.k = 50, .exact = true}),
              twin_.Expected(query, {.k = 50}));
    EXPECT_EQ(twin_.stats().items, twin_.items().size());
  }

  const ScratchFolder folder_;
  ManualClock clock_;
  MemoryBudget memory_;
  IndexEnvironment environment_ = {
      std::make_shared<SegmentFolder>(folder_.path(),
                                      SegmentFolder::Lifetime::kLasting),
      &memory_, &clock_, false, minutes(10)};
  Twin twin_{Euclidean(kD), {}, environment_};
};

TEST_F(SegmentTest, ACheckpointBringsBackSegmentsDeadRowsAndTheTail) {
  twin_.Apply(Items(0, 20000, 1));
  twin_.Settle();
  twin_.Apply(Items(19990, 30, 2));
  twin_.Apply({.deleted = {"7", "20015"}});
  const IndexStats before = twin_.stats();
  twin_.WriteCheckpoint();
  ASSERT_OK(twin_.Reopen());
  EXPECT_FALSE(twin_.index().NeedsMaintenance());
  EXPECT_EQ(twin_.stats().measured_recall, before.measured_recall);
  EXPECT_EQ(twin_.stats().dead_rows, 11);
  ExpectExact();
}

TEST_F(SegmentTest, AFileStaysUntilNoCheckpointNeedsIt) {
  twin_.Apply(Items(0, 2000, 1));
  twin_.Settle();
  twin_.WriteCheckpoint();
  for (const uint32_t seed : {2, 3}) {
    twin_.Apply(Items(2000 * seed, 2000, seed));
    twin_.Settle();
    EXPECT_EQ(Files().size(), 2);
  }
  twin_.WriteCheckpoint();
  EXPECT_EQ(Files().size(), 1);
}

TEST_F(SegmentTest, DamageAnywhereInAFileIsNoticed) {
  Changes changes = Items(0, 1200, 1);
  changes.metadata.assign(1200, {{"kind", std::string("shoe")}});
  twin_.Apply(changes);
  twin_.Settle();
  twin_.WriteCheckpoint();
  for (const fs::path& path : {Files().at(0), folder_.path() / "checkpoint"}) {
    const std::string sound = Contents(path);
    const auto reopen_with = [&](const std::string& bytes) {
      fs::remove(path);  // The open index keeps the file that it has mapped.
      std::ofstream(path) << bytes;
      return twin_.Reopen();
    };
    for (size_t at = sound.size() - 1; at < sound.size();
         at -= 1 + (sound.size() - at) / 8) {
      if (sound[at] == 0) continue;  // It may be padding.
      std::string damaged = sound;
      damaged[at] ^= 4;
      EXPECT_TRUE(absl::IsDataLoss(reopen_with(damaged)))
          << path << " at " << at;
    }
    EXPECT_TRUE(
        absl::IsDataLoss(reopen_with(sound.substr(0, sound.size() / 2))));
    ASSERT_OK(reopen_with(sound));
  }
}

TEST_F(SegmentTest, AMergeDoesNotCopyDamageUnderANewChecksum) {
  twin_.Apply(Items(0, 2000, 1));
  twin_.Settle();
  std::fstream(Files().at(0)) << "rot";
  twin_.Apply(Items(2000, 2000, 2));
  Pause();
  EXPECT_TRUE(FailsWith(twin_.index().Maintain({}), absl::StatusCode::kDataLoss,
                        "checksum"));
}

TEST_F(SegmentTest, OneDeletedItemIsErasedWhenItsTimeHasCome) {
  Changes changes = Items(0, 3000, 1);
  changes.ids[5] = "secret id";
  changes.metadata.resize(3000);
  changes.metadata[5] = {{"note", std::string("secret text")}};
  twin_.Apply(changes);
  twin_.Settle();
  twin_.Apply({.deleted = {"secret id"}});
  clock_.Advance(minutes(6));
  twin_.WriteCheckpoint();
  ASSERT_OK(twin_.Reopen());
  EXPECT_FALSE(twin_.index().NeedsMaintenance());

  const std::string_view secrets[] = {
      "secret id", "secret text",
      AsBytes<float>({&changes.vectors[5 * kD], kD})};
  for (const std::string_view secret : secrets)
    EXPECT_TRUE(FolderHolds(secret));
  clock_.Advance(minutes(6));
  twin_.Settle();
  twin_.WriteCheckpoint();
  for (const std::string_view secret : secrets)
    EXPECT_FALSE(FolderHolds(secret));
}

TEST_F(SegmentTest, AValueThatWasUpdatedIsErasedWhenItsTimeHasCome) {
  Changes changes = Items(0, 3000, 1);
  changes.metadata.resize(3000);
  changes.metadata[5] = {{"note", std::string("secret text")}};
  twin_.Apply(changes);
  twin_.Settle();
  twin_.Apply({.updated = {"5"}, .updated_metadata = {{{"note", true}}}});
  clock_.Advance(minutes(6));
  twin_.WriteCheckpoint();
  ASSERT_OK(twin_.Reopen());
  EXPECT_TRUE(FolderHolds("secret text"));
  clock_.Advance(minutes(6));
  twin_.Settle();
  twin_.WriteCheckpoint();
  EXPECT_FALSE(FolderHolds("secret text"));
  EXPECT_EQ(twin_.index().Pin()->Count(ParseOrDie("note = TRUE")).value(), 1);
}

TEST_F(SegmentTest, ALargeSegmentIsLeftAloneUntilWritesPause) {
  twin_.Apply(Items(0, 20000, 1));
  twin_.Settle();
  const fs::path large = Files().at(0);
  for (uint32_t i = 0; i < 2200; ++i) {
    twin_.Apply(Items(20000 + i, 1, 2 + i));
    Pause();
    while (twin_.index().NeedsMaintenance())
      ASSERT_OK(twin_.index().Maintain({}));
  }
  EXPECT_TRUE(fs::exists(large));
  EXPECT_EQ(twin_.stats().graphs, 2);
  ExpectExact();

  clock_.Advance(std::chrono::seconds(2));
  ASSERT_OK(twin_.index().Maintain({}));
  EXPECT_EQ(twin_.stats().graphs, 1);
  EXPECT_FALSE(twin_.index().NeedsMaintenance());
  ExpectExact();
}

TEST_F(SegmentTest, AnIndexOnStandbyTakesItsMemoryOnlyWhenItServes) {
  environment_.standby = true;
  Index index(Euclidean(kD), environment_);
  ASSERT_OK(index.Apply(Items(0, 12000, 1), {}));
  ASSERT_OK(index.Maintain({}));
  const size_t bytes = index.Pin()->stats().memory_bytes;
  EXPECT_LT(memory_.reserved(), bytes / 100);
  index.Serve();
  ASSERT_OK(index.Maintain({}));
  EXPECT_EQ(memory_.reserved(), bytes);
}

class SmallMemoryTest : public SegmentTest {
 protected:
  SmallMemoryTest() : SegmentTest(28 << 20) {}
};

TEST_F(SmallMemoryTest, SegmentsStaySmallEnoughToMergeAndAllMemoryGoesBack) {
  size_t peak = 0;
  const Workers watching(nullptr, [&] {
    peak = std::max(peak, memory_.reserved());
    return absl::OkStatus();
  });
  for (uint32_t batch = 0; batch < 40; ++batch)
    twin_.Apply(Items(1000 * batch, 1000, batch));
  EXPECT_GT(twin_.stats().segments, 10);
  Pause();
  while (twin_.index().NeedsMaintenance())
    ASSERT_OK(twin_.index().Maintain(watching));
  EXPECT_GT(twin_.stats().graphs, 2);
  EXPECT_LE(peak, memory_.limit());
  EXPECT_GE(twin_.Recall(GaussianValues(40 * kD, 77)), 0.98);

  const auto old = twin_.index().Pin();
  twin_.Reload(RandomModel(kD, 20, 1));
  ASSERT_OK(twin_.index().Relink(*old, {}));
  twin_.Settle();
  ExpectExact();
  twin_.Apply({.deleted = Items(0, 40000, 0).ids});
  EXPECT_EQ(memory_.reserved(), old->stats().memory_bytes);
}

TEST_F(SmallMemoryTest, AMergeThatDoesNotFitIsRefusedAndTriedAgain) {
  twin_.Apply(Items(0, 2000, 1));
  MemoryBudget::Reservation other_work =
      memory_.Hold(memory_.limit() - (2 << 20));
  EXPECT_TRUE(FailsWith(twin_.index().Maintain({}),
                        absl::StatusCode::kResourceExhausted, "memory limit"));
  ExpectExact();
  other_work.Resize(0);
  twin_.Settle();
}

}  // namespace
}  // namespace nearbound
