#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/thread_pool.h"
#include "server/api.h"
#include "server/authenticator.h"
#include "server/calls/method.h"
#include "server/metrics.h"

namespace nearbound {

enum class Phase {
  kLoading,
  kServing,
  kTrainingOnly,
  kDraining,  // Still serving, but asking balancers to look elsewhere.
};

// Admits each call, runs its handler in the right lane, and accounts for it.
// Every call must have finished before it is destroyed.
class Dispatcher final : public Api {
 public:
  Dispatcher(Runtime& runtime, Catalog& catalog, embed::Embedders& embedders,
             Keys keys);

  void SetPhase(Phase phase) { phase_ = phase; }
  void SetKeys(Keys keys) { authenticator_.SetKeys(std::move(keys)); }

  std::span<const google::protobuf::MethodDescriptor* const> methods()
      const override {
    return descriptors_;
  }
  absl::Status Admit(const google::protobuf::MethodDescriptor& method,
                     const Call& call) override;
  void Dispatch(const google::protobuf::MethodDescriptor& method,
                Call& call) override;
  absl::StatusOr<std::shared_ptr<const Grants>> Authenticate(
      std::string_view authorization, Peer peer) override {
    return authenticator_.Authenticate(authorization, peer);
  }
  bool requires_keys() const override { return authenticator_.requires_keys(); }
  bool ready() const override { return phase_ == Phase::kServing; }
  std::string RenderMetrics() const override {
    return metrics_.Render(runtime_, catalog_, ready());
  }

 private:
  struct Exchange;

  absl::StatusOr<std::shared_ptr<const Grants>> Authorize(const Method& method,
                                                          const Call& call);
  // Finds the request's collection and the key's role on it. False if that
  // needs the store and it may not be read.
  absl::StatusOr<bool> Resolve(Exchange& exchange, bool may_read);
  // These take `exchange` if they pass it to other threads.
  absl::Status Start(std::unique_ptr<Exchange>& exchange);
  absl::Status Enqueue(std::unique_ptr<Exchange>& exchange, Lane lane);
  absl::Status Post(
      std::unique_ptr<Exchange>& exchange, ThreadPool& pool,
      std::function<absl::Status(std::unique_ptr<Exchange>&)> step);
  absl::Status Run(std::unique_ptr<Exchange>& exchange, Lane lane);
  // `lane` is the one that it runs in, or none for a front end's thread.
  absl::Status EmbedTexts(std::unique_ptr<Exchange>& exchange,
                          std::optional<Lane> lane);
  Lane LaneOf(const Exchange& exchange) const;
  absl::Status Handle(Exchange& exchange, Workers::StopCheck stop);
  void Finish(Exchange& exchange, const absl::Status& status);
  void Record(const google::protobuf::MethodDescriptor& method,
              const absl::Status& status,
              std::chrono::steady_clock::duration time);

  Runtime& runtime_;
  Catalog& catalog_;
  embed::Embedders& embedders_;
  Authenticator authenticator_;
  const std::vector<const google::protobuf::MethodDescriptor*> descriptors_;
  const std::vector<Method> methods_;  // In the same order.
  Metrics metrics_;
  std::atomic<Phase> phase_ = Phase::kLoading;
  ThreadPool lanes_[7];  // By Lane.
};

}  // namespace nearbound
