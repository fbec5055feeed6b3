#include "server/grpc/health.h"

#include <atomic>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "grpc/health.grpc.pb.h"

namespace nearbound {
namespace {

using Request = grpc::health::v1::HealthCheckRequest;
using Reply = grpc::health::v1::HealthCheckResponse;

// Each watch holds a thread, and needs no key.
constexpr int kMaxWatches = 256;
constexpr std::chrono::milliseconds kWatchPeriod{100};

class HealthService final : public grpc::health::v1::Health::Service {
 public:
  explicit HealthService(const Api& api) : api_(api) {}

  grpc::Status Check(grpc::ServerContext*, const Request* request,
                     Reply* reply) override {
    reply->set_status(StatusOf(*request));
    if (reply->status() != Reply::SERVICE_UNKNOWN) return grpc::Status::OK;
    return {grpc::StatusCode::NOT_FOUND, "this server has no such service"};
  }

  grpc::Status Watch(grpc::ServerContext* context, const Request* request,
                     grpc::ServerWriter<Reply>* stream) override {
    const absl::Cleanup leave = [this] { --watches_; };
    if (++watches_ > kMaxWatches) {
      return {grpc::StatusCode::RESOURCE_EXHAUSTED,
              "too many clients watch this server's health; use Check"};
    }
    for (Reply sent; !context->IsCancelled();
         std::this_thread::sleep_for(kWatchPeriod)) {
      const Reply::ServingStatus status = StatusOf(*request);
      if (status == sent.status()) continue;
      sent.set_status(status);
      stream->Write(sent);
    }
    return grpc::Status::CANCELLED;
  }

 private:
  Reply::ServingStatus StatusOf(const Request& request) const {
    if (!request.service().empty() &&
        request.service() != api_.methods()[0]->service()->full_name()) {
      return Reply::SERVICE_UNKNOWN;
    }
    return api_.ready() ? Reply::SERVING : Reply::NOT_SERVING;
  }

  const Api& api_;
  std::atomic<int> watches_ = 0;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeHealthService(const Api& api) {
  return std::make_unique<HealthService>(api);
}

}  // namespace nearbound
