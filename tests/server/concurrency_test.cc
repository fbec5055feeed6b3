// Every thread of a server at once.
#include "server/background.h"
#include "tests/server/in_process.h"

namespace nearbound {
namespace {

constexpr int kStableItems = 1500;
constexpr int kBatch = 20;

class ConcurrencyTest : public InProcessTest {
 protected:
  ConcurrencyTest() {
    std::promise<void> loaded;
    background_.emplace(runtime_, catalog_, embedders_,
                        ServerOptions{.retention_seconds = 30},
                        [&] { loaded.set_value(); });
    loaded.get_future().wait();
  }

  int Count(const std::string& filter) {
    v1::CountItemsRequest request;
    request.set_filter(filter);
    return Make<v1::CountItemsResponse>("CountItems", request).count();
  }

  std::optional<Background> background_;
};

TEST_F(ConcurrencyTest, ReadersSeeWholeWritesAndOneModelThroughSwaps) {
  Create(8);
  Upsert("stable", kStableItems, 0);

  const auto repeat = [](const auto& step) {
    return std::jthread([step](const std::stop_token& stop) {
      for (int round = 0; !stop.stop_requested(); ++round) {
        step(round);
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
  };
  const auto write = [&](const std::string& prefix) {
    return repeat([this, prefix](int round) {
      Upsert(prefix, kBatch, round);
      EXPECT_EQ(Count(absl::StrFormat("%s >= %d", prefix, round)), kBatch);
      if (round % 3 != 0) return;
      v1::DeleteItemsRequest request;
      request.set_filter(prefix + " >= 0");
      EXPECT_EQ(
          Make<v1::DeleteItemsResponse>("DeleteItems", request).deleted_count(),
          kBatch);
    });
  };
  const auto search = [&](int round) {
    v1::SearchRequest request;
    for (int i = 0; i <= round % 2; ++i) {
      request.add_queries()->set_id(absl::StrFormat("stable%d", round % 100));
    }
    request.set_include_metadata(round % 3 == 0);
    if (round % 16 == 0) request.set_preview_model_version(0);
    const auto reply = Make<v1::SearchResponse>("Search", request);
    for (const v1::SearchResult& result : reply.results()) {
      EXPECT_EQ(result.neighbors_size(), 10);
      EXPECT_EQ(result.model_version(), reply.results(0).model_version());
    }
    EXPECT_EQ((Count("") - kStableItems) % kBatch, 0);
  };
  const std::jthread threads[] = {
      write("first"), write("second"), repeat(search), repeat(search),
      // Has segments sealed and merged meanwhile.
      repeat([&](int round) {
        Upsert("bulk", 60 * kBatch, round);
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      }),
      repeat([&](int) {
        EXPECT_NE(dispatcher_.RenderMetrics(), "");
        Make<v1::BackupChunk>("Backup", v1::BackupRequest());
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      })};

  for (int version = 1; version <= 2; ++version) {
    v1::TrainRequest train;
    train.set_label_field("stable");
    train.set_force(true);
    v1::TrainingOptions& options = *train.mutable_options();
    options.set_seed(version);
    options.set_steps(10);
    options.set_head(v1::HEAD_LINEAR);
    v1::WatchJobRequest watch;
    watch.set_id(Make<v1::Job>("Train", train).id());
    EXPECT_EQ(Make<v1::Job>("WatchJob", watch).model_version(), version);
  }
  EXPECT_EQ(
      Make<v1::Model>("ActivateModel", v1::ActivateModelRequest()).version(),
      1);
}

}  // namespace
}  // namespace nearbound
