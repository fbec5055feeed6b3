// A server's engine and handlers without its front ends, whose libraries have
// locks that ThreadSanitizer cannot see.
#pragma once

#include <future>
#include <thread>

#include "nearbound/v1/nearbound.pb.h"
#include "server/dispatcher.h"
#include "server/runtime/log.h"
#include "server/store/schema.h"
#include "tests/support/support.h"

namespace nearbound {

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
    finished_on = std::this_thread::get_id();
    // Moved out first, since the waiter destroys this call.
    std::promise(std::move(outcome)).set_value(status);
  }

  std::promise<absl::Status> outcome;
  std::thread::id finished_on;

 private:
  const Message& request_;
  Message& reply_;
};

// Nothing runs in the background. Every call is on the collection "c".
class InProcessTest : public testing::Test {
 protected:
  explicit InProcessTest(const Clock& clock = Clock::Real())
      : runtime_(*store::OpenSqlite(folder_.path()),
                 *SegmentArea::Lasting(folder_.path()),
                 {{3, size_t{1} << 32},
                  folder_.path(),
                  std::chrono::seconds(30),
                  &clock}) {
    ConfigureLog("error", LogFormat::kText).IgnoreError();
    EXPECT_OK(store::Prepare(runtime_.store));
    dispatcher_.SetPhase(Phase::kServing);
  }

  template <typename Reply, typename Request>
  Reply Make(const char* method, Request request,
             std::thread::id* finished_on = nullptr) {
    request.set_collection("c");
    Reply reply;
    DirectCall call(request, reply);
    std::future<absl::Status> outcome = call.outcome.get_future();
    dispatcher_.Dispatch(
        *dispatcher_.methods()[0]->service()->FindMethodByName(method), call);
    EXPECT_OK(outcome.get()) << method;
    if (finished_on != nullptr) *finished_on = call.finished_on;
    return reply;
  }

  void Create(int dimension) {
    dimension_ = dimension;
    v1::CreateCollectionRequest create;
    create.set_dimension(dimension);
    Make<v1::Collection>("CreateCollection", create);
  }

  // The ids, and a field that holds `label` or one more, are named by `prefix`.
  void Upsert(const std::string& prefix, int count, int64_t label) {
    v1::UpsertItemsRequest request;
    const std::vector<float> values = GaussianValues(count * dimension_, label);
    for (int i = 0; i < count; ++i) {
      v1::Item& item = *request.add_items();
      item.set_id(prefix + std::to_string(i));
      item.mutable_vector()->Add(values.begin() + i * dimension_,
                                 values.begin() + (i + 1) * dimension_);
      (*item.mutable_metadata())[prefix].set_int_value(label + i % 2);
    }
    Make<v1::UpsertItemsResponse>("UpsertItems", request);
  }

  const ScratchFolder folder_;
  Runtime runtime_;
  Catalog catalog_{runtime_};
  embed::Embedders embedders_{runtime_, {}};
  Dispatcher dispatcher_{runtime_, catalog_, embedders_, Keys()};
  int dimension_ = 0;
};

}  // namespace nearbound
