// The server's small parts that need neither a store nor a socket.
#include <fstream>
#include <map>
#include <random>

#include "server/backup/framing.h"
#include "server/endpoint.h"
#include "server/engine/recent_cache.h"
#include "server/engine/token.h"
#include "server/runtime/machine.h"
#include "tests/support/support.h"

namespace nearbound {
namespace {

MachineLimits LimitsWith(const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << text;
  }
  return ReadMachineLimits(root.path());
}

TEST(MachineLimitsTest, FollowTheTightestEnclosingControlGroup) {
  const MachineLimits limits =
      LimitsWith({{"proc/self/cgroup", "0::/pod/container\n"},
                  {"sys/fs/cgroup/pod/cpu.max", "50000 100000\n"},
                  {"sys/fs/cgroup/pod/memory.max", "2000000\n"},
                  {"sys/fs/cgroup/pod/container/cpu.max", "max 100000\n"},
                  {"sys/fs/cgroup/pod/container/memory.max", "1000000\n"}});
  EXPECT_EQ(limits.threads, 1);
  EXPECT_EQ(limits.memory_bytes, 1000000);
}

TEST(MachineLimitsTest, ReadVersion1AndIgnoreItsWordsForNoLimit) {
  const auto version_1 = [](const char* quota, const char* memory) {
    return LimitsWith({{"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                       {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"},
                       {"sys/fs/cgroup/memory/memory.limit_in_bytes", memory}});
  };
  EXPECT_EQ(version_1("100000", "4096").threads, 1);
  EXPECT_EQ(version_1("100000", "4096").memory_bytes, 4096);
  const MachineLimits unlimited = version_1("-1", "9223372036854771712");
  EXPECT_EQ(unlimited.threads, LimitsWith({}).threads);
  EXPECT_EQ(unlimited.memory_bytes, LimitsWith({}).memory_bytes);
}

TEST(EndpointTest, KnowsWhichAddressesStayOnThisMachine) {
  for (const char* address : {"127.0.0.1:1", "127.8.9.1:0", "[::1]:7700"}) {
    EXPECT_TRUE(Endpoint::Resolve(address)->loopback()) << address;
    EXPECT_EQ(Endpoint::Resolve(address)->ToString(), address);
  }
  for (const char* address : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1"}) {
    EXPECT_FALSE(Endpoint::Resolve(address)->loopback()) << address;
  }
  for (const char* address : {"", ":1", "127.0.0.1", "127.0.0.1:65536"}) {
    EXPECT_FALSE(Endpoint::Resolve(address).ok()) << address;
  }
}

TEST(TokenTest, TextSortsAsTheTokensDo) {
  std::mt19937_64 random(1);
  const auto number = [&] {
    return static_cast<int64_t>(random() >> (1 + random() % 63));
  };
  for (int i = 0; i < 1000; ++i) {
    const Token a = {number(), number()};
    const Token b = {i % 2 == 0 ? a.uid : number(), number()};
    EXPECT_EQ(a < b, a.ToString() < b.ToString());
    EXPECT_TRUE(*Token::Parse(a.ToString()) == a);
  }
  EXPECT_FALSE(Token::Parse(std::string(32, 'z')).ok());
}

TEST(RecentCacheTest, KeepsWhatIsUsedWithinItsBound) {
  MemoryBudget memory;
  RecentCache cache(10'000, memory);
  cache.Insert("hot", "h", cache.epoch());
  for (int i = 0; i < 1000; ++i) {
    cache.Insert(std::to_string(i), std::string(100, 'x'), cache.epoch());
    ASSERT_EQ(cache.Find("hot"), "h");
  }
  EXPECT_TRUE(cache.Find("999"));
  EXPECT_FALSE(cache.Find("900"));
}

TEST(RecentCacheTest, DropsAValueThatAWriteOvertook) {
  MemoryBudget memory;
  RecentCache cache(10'000, memory);
  const uint64_t before_read = cache.epoch();
  cache.Forget(std::vector<std::string>{"a"});
  cache.Insert("a", "old", before_read);
  EXPECT_FALSE(cache.Find("a"));
}

class FramingTest : public testing::Test {
 protected:
  FramingTest() {
    backup::FrameWriter writer;
    for (const std::string& record : records_) file_ += writer.Frame(record);
  }

  // Nothing, if the file is refused or ends inside a record.
  static std::vector<std::string> Read(std::string_view file, size_t piece) {
    backup::FrameReader reader;
    std::vector<std::string> records;
    absl::Status status;
    for (size_t i = 0; i < file.size() && status.ok(); i += piece) {
      status = reader.Feed(file.substr(i, piece), [&](std::string_view record) {
        records.emplace_back(record);
        return absl::OkStatus();
      });
    }
    if (!status.ok() || !reader.at_boundary()) records.clear();
    return records;
  }

  const std::vector<std::string> records_ = {"first", "", "third record"};
  std::string file_;
};

TEST_F(FramingTest, ReadsAFileHoweverItIsCut) {
  for (size_t piece = 1; piece <= file_.size(); ++piece) {
    EXPECT_EQ(Read(file_, piece), records_) << piece;
  }
}

TEST_F(FramingTest, NoticesEveryChangedByte) {
  for (size_t i = 0; i < file_.size(); ++i) {
    std::string damaged = file_;
    damaged[i] ^= 1;
    EXPECT_THAT(Read(damaged, 7), testing::IsEmpty()) << i;
  }
}

}  // namespace
}  // namespace nearbound
