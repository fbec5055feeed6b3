// The C++ side of calls.py: call_bench SERVER METHOD < REQUESTS
//
// Each request is preceded by its length. Prints the seconds that each call
// took. The method Health takes empty requests, and Restore all in one call.

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <google/protobuf/wrappers.pb.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/support/checked.h"
#include "bench/support/timing.h"
#include "client/connection.h"
#include "nearbound/v1/nearbound.pb.h"

namespace nearbound {
namespace {

using google::protobuf::Message;

std::unique_ptr<Message> New(const google::protobuf::Descriptor* type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()
          ->GetPrototype(type)
          ->New());
}

std::vector<std::unique_ptr<Message>> ReadRequests(
    const google::protobuf::Descriptor* type) {
  google::protobuf::io::FileInputStream input(STDIN_FILENO);
  std::vector<std::unique_ptr<Message>> requests;
  do {
    requests.push_back(New(type));
  } while (google::protobuf::util::ParseDelimitedFromZeroCopyStream(
      requests.back().get(), &input, nullptr));
  requests.pop_back();
  return requests;
}

void Time(const std::function<absl::Status()>& call) {
  absl::PrintF("%.9f\n", SecondsOf([&] { Check(call()); }, CLOCK_MONOTONIC));
}

void Run(const std::string& server, const std::string& name) {
  const auto connection = Checked(Connection::Open({.server = server}));
  const auto health = [&] {
    google::protobuf::Int32Value nothing;
    return connection->Call("/grpc.health.v1.Health/Check", {}, nothing,
                            nothing);
  };
  const auto* method =
      v1::BackupRequest::descriptor()->file()->service(0)->FindMethodByName(
          name);
  const auto requests =
      ReadRequests(method != nullptr ? method->input_type()
                                     : v1::BackupRequest::descriptor());
  Check(health());  // Connects.
  if (method == nullptr) {
    for (size_t i = 0; i < requests.size(); ++i) Time(health);
    return;
  }
  const std::string path = "/nearbound.v1.Nearbound/" + name;
  const auto reply = New(method->output_type());
  if (method->client_streaming()) {
    const auto piece = New(method->input_type());
    const auto next = [&, sent = size_t{0}]() mutable {
      if (sent < requests.size()) piece->CopyFrom(*requests[sent]);
      return sent++ < requests.size();
    };
    return Time(
        [&] { return connection->Upload(path, {}, *piece, next, *reply); });
  }
  for (const auto& request : requests) {
    Time([&] {
      return method->server_streaming()
                 ? connection->Download(path, {}, *request, false, *reply,
                                        absl::OkStatus)
                 : connection->Call(path, {}, *request, *reply);
    });
  }
}

}  // namespace
}  // namespace nearbound

int main(int argc, char** argv) {
  if (argc != 3) {
    nearbound::Check(absl::InvalidArgumentError(
        "usage: call_bench SERVER METHOD < REQUESTS"));
  }
  nearbound::Run(argv[1], argv[2]);
}
