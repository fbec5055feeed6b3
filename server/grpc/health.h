#pragma once

#include <string>
#include <vector>

#include "base/mutex.h"
#include "server/api.h"
#include "server/grpc/grpc_call.h"

namespace nearbound {

// The standard health service, which reports Api::ready. gRPC's own starts
// threads that compete for every socket event, which nearly doubles the CPU
// that a search costs. Thread-safe.
class Health {
 public:
  static const google::protobuf::ServiceDescriptor& descriptor();

  explicit Health(const Api& api) : api_(api) {}

  // Takes a call of either method, and does not block.
  void Serve(const google::protobuf::MethodDescriptor& method, GrpcCall& call);

  // Tells the watchers of a change. With `stopping`, ends their calls.
  void Tick(bool stopping);

 private:
  struct Watch {
    GrpcCall* call;
    bool known_service;
    int sent_status = -1;
  };

  // False once the call is finished.
  bool Update(Watch& watch, bool stopping) const;

  const Api& api_;
  Mutex mutex_;
  std::vector<Watch> watches_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
