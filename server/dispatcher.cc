#include "server/dispatcher.h"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <map>

#include "nearbound/v1/nearbound.pb.h"
#include "server/calls/request_arena.h"
#include "server/runtime/log.h"

namespace nearbound {
namespace {

using google::protobuf::MethodDescriptor;

// gRPC sends the message as a header, and clients refuse 8 KB of those. One
// byte can take three there.
constexpr size_t kMaxErrorBytes = 2000;

std::vector<const MethodDescriptor*> ServiceMethods() {
  // Through a message of its file, which makes the linker keep the service.
  const auto* service = v1::BackupRequest::descriptor()->file()->service(0);
  std::vector<const MethodDescriptor*> methods(service->method_count());
  for (int i = 0; i < methods.size(); ++i) methods[i] = service->method(i);
  return methods;
}

// Throws if the service has a method that nobody handles.
std::vector<Method> HandlersOf(
    std::span<const MethodDescriptor* const> descriptors) {
  std::map<std::string, Method> by_name;
  for (const auto& area :
       {CollectionMethods(), ItemMethods(), QueryMethods(), JudgementMethods(),
        JobMethods(), ModelMethods(), EvaluationMethods(), BackupMethods()}) {
    for (const Method& method : area) by_name.emplace(method.name, method);
  }
  std::vector<Method> methods;
  for (const MethodDescriptor* descriptor : descriptors) {
    methods.push_back(by_name.at(std::string(descriptor->name())));
  }
  return methods;
}

std::vector<std::string> NamesOf(std::span<const Method> methods) {
  std::vector<std::string> names;
  for (const Method& method : methods) names.emplace_back(method.name);
  return names;
}

absl::Status Overloaded() {
  return absl::ResourceExhaustedError(
      "the server is overloaded, and did not start on the call. Try again "
      "later, send less at once, or add replicas.");
}

}  // namespace

struct Dispatcher::Exchange {
  Exchange(const MethodDescriptor& descriptor, const Method& method, Call& call)
      : descriptor(descriptor), method(method), call(call) {}

  absl::Status ReadRequest() {
    if (request != nullptr) return absl::OkStatus();
    request = method.request_prototype->New(arena.get());
    if (descriptor.client_streaming()) return absl::OkStatus();
    return RequestArena::Parse([this] { return call.Read(*request).status(); });
  }

  const MethodDescriptor& descriptor;
  const Method& method;
  Call& call;
  const std::chrono::steady_clock::time_point arrival =
      std::chrono::steady_clock::now();
  Role role = Role::kRead;
  RequestArena arena;
  Message* request = nullptr;
  Message* reply = nullptr;
};

Dispatcher::Dispatcher(Runtime& runtime, Catalog& catalog, Keys keys)
    : runtime_(runtime),
      catalog_(catalog),
      keys_(std::move(keys)),
      descriptors_(ServiceMethods()),
      methods_(HandlersOf(descriptors_)),
      metrics_(NamesOf(methods_)),
      max_queued_bytes_(std::clamp(runtime.memory.limit() / 16,
                                   kMaxRequestBytes, 4 * kMaxRequestBytes)),
      // Reads get spare threads, as some of them wait for the store.
      lanes_{ThreadPool(runtime.threads + 2, Priority::kForeground, 256),
             ThreadPool(4, Priority::kForeground, 256),
             ThreadPool(4, Priority::kBackground, 16),
             ThreadPool(32, Priority::kForeground, 32),
             ThreadPool(runtime.threads, Priority::kForeground, 256)} {}

void Dispatcher::Dispatch(const MethodDescriptor& method, Call& call) {
  auto exchange =
      std::make_unique<Exchange>(method, methods_[method.index()], call);
  const absl::Status status = CatchExceptions([&]() -> absl::Status {
    RETURN_IF_ERROR(Admit(*exchange));
    const auto is_quick = exchange->method.is_quick;
    if (is_quick != nullptr && call.request_bytes() <= kQuickRequestBytes) {
      RETURN_IF_ERROR(exchange->ReadRequest());
      if (is_quick(catalog_, *exchange->request)) {
        if (call.others_wait() && TryEnqueue(exchange, Lane::kQuick)) {
          return absl::OkStatus();
        }
        return Handle(*exchange);
      }
    }
    return TryEnqueue(exchange, exchange->method.lane) ? absl::OkStatus()
                                                       : Overloaded();
  });
  if (exchange != nullptr) Finish(*exchange, status);
}

absl::Status Dispatcher::Admit(Exchange& exchange) {
  ASSIGN_OR_RETURN(exchange.role,
                   keys_.Authenticate(exchange.call.authorization()));
  if (exchange.role < exchange.method.role) {
    return Error(absl::StatusCode::kPermissionDenied,
                 "%s needs a key with the %s role, but this key has %s",
                 exchange.method.name, NameOf(exchange.method.role),
                 NameOf(exchange.role));
  }
  switch (phase_) {
    case Phase::kLoading:
      return absl::UnavailableError(
          "the server is still loading its collections. Try again shortly.");
    case Phase::kTrainingOnly:
      return absl::UnavailableError(
          "this server only trains (--role train). Call another.");
    default:
      return absl::OkStatus();
  }
}

bool Dispatcher::TryEnqueue(std::unique_ptr<Exchange>& exchange, Lane lane) {
  // Small requests are bounded by the queues, and never wait for large ones.
  size_t bytes = exchange->call.request_bytes();
  if (bytes <= kQuickRequestBytes) bytes = 0;
  const size_t ahead = queued_bytes_.fetch_add(bytes);
  const auto run = [this, bytes, queued = exchange.get()] {
    const std::unique_ptr<Exchange> owned(queued);
    const absl::Status status =
        CatchExceptions([&] { return Handle(*queued); });
    queued_bytes_ -= bytes;
    Finish(*queued, status);
  };
  if ((bytes == 0 || ahead == 0 || ahead + bytes <= max_queued_bytes_) &&
      lanes_[static_cast<int>(lane)].TryPost(run)) {
    std::ignore = exchange.release();
    return true;
  }
  queued_bytes_ -= bytes;
  return false;
}

absl::Status Dispatcher::Handle(Exchange& exchange) {
  Call& call = exchange.call;
  RETURN_IF_ERROR(call.Check());
  RETURN_IF_ERROR(exchange.ReadRequest());
  exchange.reply = exchange.method.reply_prototype->New(exchange.arena.get());
  Context context = {runtime_,
                     catalog_,
                     call,
                     exchange.method.name,
                     exchange.role,
                     Workers(exchange.method.lane == Lane::kLong
                                 ? &runtime_.background_helpers
                                 : &runtime_.foreground_helpers,
                             [&call] { return call.Check(); })};
  return exchange.method.handle(context, *exchange.request, *exchange.reply);
}

void Dispatcher::Finish(Exchange& exchange, const absl::Status& status) {
  metrics_.RecordCall(exchange.descriptor.index(), status.code(),
                      std::chrono::steady_clock::now() - exchange.arrival);
  if (status.ok()) {
    exchange.call.Finish(status, exchange.descriptor.server_streaming()
                                     ? nullptr
                                     : exchange.reply);
    return;
  }
  Log(absl::IsInternal(status) || absl::IsDataLoss(status) ? Level::kError
                                                           : Level::kDebug,
      "call failed", {{"method", exchange.method.name}, {"error", status}});
  exchange.call.Finish(
      {status.code(), status.message().substr(0, kMaxErrorBytes)}, nullptr);
}

}  // namespace nearbound
