#pragma once

#include <google/protobuf/descriptor.h>
#include <grpcpp/grpcpp.h>

#include <deque>
#include <string>

#include "absl/strings/str_format.h"

namespace nearbound {

// A service registered from its descriptor, with bytes for messages, so that
// one class can serve every method. To gRPC each method is a stream in both
// directions, which makes it report a call before reading its request.
class RawService final : public grpc::Service {
 public:
  explicit RawService(const google::protobuf::ServiceDescriptor& service) {
    for (int i = 0; i < service.method_count(); ++i) {
      paths_.push_back(absl::StrFormat("/%s/%s", service.full_name(),
                                       service.method(i)->name()));
      AddMethod(new grpc::internal::RpcServiceMethod(
          paths_.back().c_str(), grpc::internal::RpcMethod::BIDI_STREAMING,
          nullptr));
      MarkMethodRaw(i);
    }
  }

  using Service::RequestAsyncBidiStreaming;

 private:
  std::deque<std::string> paths_;
};

}  // namespace nearbound
