#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/thread_pool.h"
#include "server/api.h"
#include "server/calls/method.h"
#include "server/keys.h"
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
  Dispatcher(Runtime& runtime, Catalog& catalog, Keys keys);

  void SetPhase(Phase phase) { phase_ = phase; }

  std::span<const google::protobuf::MethodDescriptor* const> methods()
      const override {
    return descriptors_;
  }
  void Dispatch(const google::protobuf::MethodDescriptor& method,
                Call& call) override;
  absl::StatusOr<Role> Authenticate(
      std::string_view authorization) const override {
    return keys_.Authenticate(authorization);
  }
  bool requires_keys() const override { return !keys_.empty(); }
  bool ready() const override { return phase_ == Phase::kServing; }
  std::string RenderMetrics() const override {
    return metrics_.Render(runtime_, catalog_, ready());
  }

 private:
  struct Exchange;

  absl::Status Admit(Exchange& exchange);
  // Takes `exchange`, unless the lane is full.
  bool TryEnqueue(std::unique_ptr<Exchange>& exchange, Lane lane);
  absl::Status Handle(Exchange& exchange);
  void Finish(Exchange& exchange, const absl::Status& status);

  Runtime& runtime_;
  Catalog& catalog_;
  const Keys keys_;
  const std::vector<const google::protobuf::MethodDescriptor*> descriptors_;
  const std::vector<Method> methods_;  // In the same order.
  Metrics metrics_;
  std::atomic<Phase> phase_ = Phase::kLoading;
  const size_t max_queued_bytes_;
  std::atomic<size_t> queued_bytes_ = 0;
  ThreadPool lanes_[5];  // By Lane.
};

}  // namespace nearbound
