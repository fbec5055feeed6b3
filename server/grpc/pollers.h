#pragma once

#include <thread>
#include <vector>

#include "base/mutex.h"

namespace grpc {
class CompletionQueue;
}  // namespace grpc

namespace nearbound {

// The tag of every operation on the queue.
class QueueEvent {
 public:
  virtual void Happen(bool ok) = 0;

 protected:
  ~QueueEvent() = default;
};

// Runs a completion queue's events on as few threads as keep up with them. Only
// one thread at a time may wait on the sockets, so each idle one that gRPC
// knows of is woken on every call, merely to take that place. Spare threads
// therefore stay outside until one inside is busy.
class Pollers {
 public:
  Pollers(grpc::CompletionQueue& queue, int most_threads);
  // Shuts the queue down and runs the events that are left.
  ~Pollers();

 private:
  // Returns when the queue has shut down, or this thread is not needed.
  void Poll(bool spare);
  // False once closing.
  bool RestUntilWanted();

  grpc::CompletionQueue& queue_;
  Mutex mutex_;
  CondVar wake_;
  bool wanted_ ABSL_GUARDED_BY(mutex_) = false;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace nearbound
