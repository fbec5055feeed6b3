// Every thread of a server at once, but without gRPC's client, whose own locks
// ThreadSanitizer cannot see.
#include <future>
#include <thread>

#include "nearbound/v1/nearbound.pb.h"
#include "server/background.h"
#include "server/dispatcher.h"
#include "server/runtime/log.h"
#include "tests/support/support.h"

namespace nearbound {
namespace {

constexpr int kDimension = 8;
constexpr int kStableItems = 1500;
constexpr int kBatch = 20;

class DirectCall final : public Call {
 public:
  DirectCall(const Message& request, Message& reply)
      : request_(request), reply_(reply) {}

  std::string_view authorization() const override { return {}; }
  size_t request_bytes() const override { return 0; }
  absl::Status Check() const override { return absl::OkStatus(); }
  absl::StatusOr<bool> Read(Message& request) override {
    request.CopyFrom(request_);
    return true;
  }
  absl::Status Write(const Message& reply) override {
    reply_.CopyFrom(reply);
    return absl::OkStatus();
  }
  void Finish(const absl::Status& status, const Message* reply) override {
    if (reply != nullptr) reply_.CopyFrom(*reply);
    // Moved out first, since the waiter destroys this call.
    std::promise(std::move(outcome)).set_value(status);
  }

  std::promise<absl::Status> outcome;

 private:
  const Message& request_;
  Message& reply_;
};

class ConcurrencyTest : public testing::Test {
 protected:
  ConcurrencyTest() {
    ConfigureLog("error", LogFormat::kText).IgnoreError();
    std::promise<void> loaded;
    background_.emplace(*runtime_, catalog_, options_,
                        [&] { loaded.set_value(); });
    loaded.get_future().wait();
    dispatcher_.SetPhase(Phase::kServing);
  }

  template <typename Reply, typename Request>
  Reply Make(const char* method, Request request) {
    request.set_collection("c");
    Reply reply;
    DirectCall call(request, reply);
    std::future<absl::Status> outcome = call.outcome.get_future();
    dispatcher_.Dispatch(
        *dispatcher_.methods()[0]->service()->FindMethodByName(method), call);
    EXPECT_OK(outcome.get()) << method;
    return reply;
  }

  void Upsert(const std::string& prefix, int count, int64_t label) {
    v1::UpsertItemsRequest request;
    const std::vector<float> values = GaussianValues(count * kDimension, label);
    for (int i = 0; i < count; ++i) {
      v1::Item& item = *request.add_items();
      item.set_id(prefix + std::to_string(i));
      item.mutable_vector()->Add(values.begin() + i * kDimension,
                                 values.begin() + (i + 1) * kDimension);
      (*item.mutable_metadata())[prefix].set_int_value(label + i % 2);
    }
    Make<v1::UpsertItemsResponse>("UpsertItems", request);
  }

  int Count(const std::string& filter) {
    v1::CountItemsRequest request;
    request.set_filter(filter);
    return Make<v1::CountItemsResponse>("CountItems", request).count();
  }

  ScratchFolder folder_;
  const ServerOptions options_ = {
      .data = folder_.path(), .threads = 3, .retention_seconds = 30};
  std::unique_ptr<Runtime> runtime_ = std::make_unique<Runtime>(
      *store::OpenSqlite(options_.data), *SegmentArea::Lasting(options_.data),
      Runtime::Settings{{options_.threads, size_t{1} << 32}, options_.data});
  Catalog catalog_{*runtime_};
  Dispatcher dispatcher_{*runtime_, catalog_, {}};
  std::optional<Background> background_;
};

TEST_F(ConcurrencyTest, ReadersSeeWholeWritesAndOneModelThroughSwaps) {
  v1::CreateCollectionRequest create;
  create.set_dimension(kDimension);
  Make<v1::Collection>("CreateCollection", create);
  Upsert("stable", kStableItems, 0);

  const auto repeat = [](auto step) {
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
