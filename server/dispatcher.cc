#include "server/dispatcher.h"

#include <google/protobuf/descriptor.h>

#include <map>
#include <thread>

#include "nearbound/v1/nearbound.pb.h"
#include "server/calls/request_arena.h"
#include "server/calls/request_texts.h"
#include "server/runtime/log.h"
#include "server/store/operations/handover.h"

namespace nearbound {
namespace {

using google::protobuf::MethodDescriptor;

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
       {CollectionMethods(), AliasMethods(), ItemMethods(), SearchMethods(),
        ClassifyMethods(), ComparisonMethods(), JudgementMethods(),
        FeedbackMethods(), JobMethods(), DuplicateMethods(), ModelMethods(),
        EvaluationMethods(), BackupMethods()}) {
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

bool InBackground(Lane lane) {
  return lane == Lane::kLong || lane == Lane::kTransfer ||
         lane == Lane::kActivate;
}

// A quick call that takes longer starts again on another thread.
constexpr std::chrono::milliseconds kLongestQuick{2};
constexpr std::chrono::milliseconds kFencePause{10};

ThreadPool PoolFor(Lane lane, int threads, size_t queue_limit) {
  return ThreadPool(
      threads,
      InBackground(lane) ? Priority::kBackground : Priority::kForeground,
      queue_limit);
}

}  // namespace

struct Dispatcher::Exchange {
  Exchange(const MethodDescriptor& descriptor, const Method& method, Call& call,
           Runtime& runtime, embed::Embedders& embedders)
      : descriptor(descriptor),
        method(method),
        call(call),
        arena(runtime.memory),
        texts(runtime, embedders, arena) {}

  std::string collection() const {
    return request->GetReflection()->GetString(*request,
                                               method.target_fields.collection);
  }

  // Goes back to the name that the request came with.
  void Unresolve() {
    if (const store::Alias* const alias = target.alias())
      request->GetReflection()->SetString(
          request, method.target_fields.collection, alias->name);
    target = {};
    role.reset();
    embedded = false;
  }

  absl::Status ReadRequest() {
    if (request != nullptr) return absl::OkStatus();
    request = method.request_prototype->New(arena.get());
    if (descriptor.client_streaming()) return absl::OkStatus();
    return arena.Parse([this] { return call.Read(*request).status(); });
  }

  const MethodDescriptor& descriptor;
  const Method& method;
  Call& call;
  const std::chrono::steady_clock::time_point arrival =
      std::chrono::steady_clock::now();
  std::shared_ptr<const Grants> grants;
  std::optional<Role> role;  // Once the target is resolved.
  Target target;
  RequestArena arena;
  RequestTexts texts;
  bool embedded = false;
  Message* request = nullptr;
  Message* reply = nullptr;
};

Dispatcher::Dispatcher(Runtime& runtime, Catalog& catalog,
                       embed::Embedders& embedders, Keys keys)
    : runtime_(runtime),
      catalog_(catalog),
      embedders_(embedders),
      authenticator_(std::move(keys)),
      descriptors_(ServiceMethods()),
      methods_(HandlersOf(descriptors_)),
      metrics_(NamesOf(methods_)),
      // Two spare threads let short calls pass long ones.
      lanes_{PoolFor(Lane::kMemory, runtime.threads + 2, 256),
             PoolFor(Lane::kRead, runtime.threads + 2, 256),
             PoolFor(Lane::kWrite, 64, 256),
             PoolFor(Lane::kLong, 4, 16),
             PoolFor(Lane::kTransfer, 8, 16),
             PoolFor(Lane::kActivate, 32, 32),
             PoolFor(Lane::kWatch, 32, 32)} {}

absl::Status Dispatcher::Admit(const MethodDescriptor& method,
                               const Call& call) {
  absl::Status status = Authorize(methods_[method.index()], call).status();
  if (!status.ok()) Record(method, status, {});
  return status;
}

void Dispatcher::Dispatch(const MethodDescriptor& method, Call& call) {
  auto exchange = std::make_unique<Exchange>(method, methods_[method.index()],
                                             call, runtime_, embedders_);
  const absl::Status status = CatchExceptions([&] { return Start(exchange); });
  if (exchange != nullptr) Finish(*exchange, status);
}

absl::StatusOr<std::shared_ptr<const Grants>> Dispatcher::Authorize(
    const Method& method, const Call& call) {
  ASSIGN_OR_RETURN(auto grants, Authenticate(call.authorization(),
                                             [&] { return call.peer(); }));
  if (grants->greatest() < method.role) {
    return Error(absl::StatusCode::kPermissionDenied,
                 "%s needs a key with the %s role, but this key has %s",
                 method.name, NameOf(method.role), NameOf(grants->greatest()));
  }
  switch (phase_) {
    case Phase::kLoading:
      return absl::UnavailableError(
          "the server is still loading its collections. Try again shortly.");
    case Phase::kTrainingOnly:
      return absl::UnavailableError(
          "this server only trains (--role train). Call another.");
    default:
      return grants;
  }
}

absl::StatusOr<bool> Dispatcher::Resolve(Exchange& exchange, bool may_read) {
  if (exchange.role) return true;
  const Method& method = exchange.method;
  const Grants& grants = *exchange.grants;
  const auto* const field = method.target_fields.collection;
  if (field == nullptr || exchange.descriptor.client_streaming()) {
    exchange.role = grants.greatest();  // The handler checks the rest.
    return true;
  }
  Message& request = *exchange.request;
  if (method.follows_aliases) {
    auto resolved = exchange.target.Resolve(
        catalog_, method.target_fields, request, may_read,
        /*needs_latest=*/method.lane != Lane::kMemory);
    if (!resolved.value_or(false)) return resolved;
  }
  const std::string name = exchange.collection();
  const store::Alias* const alias = exchange.target.alias();
  const std::string& named = alias != nullptr ? alias->name : name;
  exchange.role = std::max(grants.RoleOn(name), grants.RoleOn(named));
  if (exchange.role < method.role)
    return grants.Check(method.name, method.role, named);
  return true;
}

absl::Status Dispatcher::Start(std::unique_ptr<Exchange>& exchange) {
  const Method& method = exchange->method;
  ASSIGN_OR_RETURN(exchange->grants, Authorize(method, exchange->call));
  RETURN_IF_ERROR(exchange->call.Check());
  if (method.lane != Lane::kMemory ||
      exchange->call.request_bytes() > kQuickRequestBytes) {
    return Enqueue(exchange, method.lane);
  }
  RETURN_IF_ERROR(exchange->ReadRequest());
  ASSIGN_OR_RETURN(const bool resolved, Resolve(*exchange, false));
  if (!resolved) return Enqueue(exchange, Lane::kRead);
  RETURN_IF_ERROR(EmbedTexts(exchange, std::nullopt));
  if (exchange == nullptr) return absl::OkStatus();
  const Message& request = *exchange->request;
  if (method.is_quick != nullptr && method.is_quick(catalog_, request)) {
    // Only the search itself can find that it must scan after all.
    const auto patience = exchange->arrival + kLongestQuick;
    absl::Status status = Handle(*exchange, [patience] {
      return std::chrono::steady_clock::now() < patience
                 ? absl::OkStatus()
                 : absl::AbortedError("");
    });
    if (!absl::IsAborted(status)) return status;
  }
  return Enqueue(exchange, method.lane_for(catalog_, request));
}

absl::Status Dispatcher::Enqueue(std::unique_ptr<Exchange>& exchange,
                                 Lane lane) {
  return Post(exchange, lanes_[static_cast<int>(lane)],
              [this, lane](auto& owned) { return Run(owned, lane); });
}

absl::Status Dispatcher::Post(
    std::unique_ptr<Exchange>& exchange, ThreadPool& pool,
    std::function<absl::Status(std::unique_ptr<Exchange>&)> step) {
  auto run = [this, step = std::move(step), queued = exchange.get()] {
    std::unique_ptr<Exchange> owned(queued);
    const absl::Status status = CatchExceptions([&] { return step(owned); });
    if (owned != nullptr) Finish(*owned, status);
  };
  if (!pool.TryPost(std::move(run))) {
    return absl::ResourceExhaustedError(
        "the server is overloaded, and did not start on the call. Try again "
        "later, send less at once, or add replicas.");
  }
  std::ignore = exchange.release();
  return absl::OkStatus();
}

absl::Status Dispatcher::Run(std::unique_ptr<Exchange>& exchange, Lane lane) {
  RETURN_IF_ERROR(exchange->call.Check());
  RETURN_IF_ERROR(exchange->ReadRequest());
  const bool lane_is_settled = exchange->role && lane != Lane::kMemory;
  ASSIGN_OR_RETURN(const bool resolved,
                   Resolve(*exchange, lane != Lane::kMemory));
  if (!resolved) return Enqueue(exchange, Lane::kRead);
  // A large request is parsed only now, and a collection may have gone since.
  if (exchange->method.lane == Lane::kMemory && !lane_is_settled) {
    const Lane needed = exchange->method.lane_for(catalog_, *exchange->request);
    if (needed != lane && needed != Lane::kMemory)
      return Enqueue(exchange, needed);
  }
  RETURN_IF_ERROR(EmbedTexts(exchange, lane));
  if (exchange == nullptr) return absl::OkStatus();
  absl::Status status =
      Handle(*exchange, [&call = exchange->call] { return call.Check(); });
  if (!operations::IsFenced(status)) return status;
  std::this_thread::sleep_for(kFencePause);
  exchange->Unresolve();
  return Enqueue(exchange, lane);
}

Lane Dispatcher::LaneOf(const Exchange& exchange) const {
  const Method& method = exchange.method;
  return method.lane == Lane::kMemory
             ? method.lane_for(catalog_, *exchange.request)
             : method.lane;
}

absl::Status Dispatcher::EmbedTexts(std::unique_ptr<Exchange>& exchange,
                                    std::optional<Lane> lane) {
  RequestTexts& texts = exchange->texts;
  if (exchange->embedded ||
      (texts.uid() == 0 && !RequestTexts::Wanted(*exchange->request)))
    return absl::OkStatus();
  if (const auto pinned =
          exchange->method.pin_in_memory(catalog_, *exchange->request)) {
    RETURN_IF_ERROR(texts.Prepare(pinned->view->head, *exchange->request));
  } else if (lane.value_or(Lane::kMemory) == Lane::kMemory) {
    return Enqueue(exchange, Lane::kRead);
  } else {
    ASSIGN_OR_RETURN(
        const store::Head head,
        runtime_.store.Get(store::FindCollection, exchange->collection()));
    RETURN_IF_ERROR(texts.Prepare(head, *exchange->request));
  }
  if (!lane && !texts.quick() && texts.pool() == nullptr)
    return Enqueue(exchange, LaneOf(*exchange));
  const auto embed = [this](Exchange& each) {
    each.embedded = true;
    return each.texts.Embed(
        Workers(&runtime_.foreground_helpers, [this, &each]() -> absl::Status {
          RETURN_IF_ERROR(runtime_.CheckRunning());
          return each.call.Check();
        }));
  };
  if (texts.pool() == nullptr) return embed(*exchange);
  return Post(exchange, *texts.pool(),
              [this, embed](auto& owned) -> absl::Status {
                RETURN_IF_ERROR(owned->texts.CheckWait());
                RETURN_IF_ERROR(embed(*owned));
                return Enqueue(owned, LaneOf(*owned));
              });
}

absl::Status Dispatcher::Handle(Exchange& exchange, Workers::StopCheck stop) {
  Call& call = exchange.call;
  const Method& method = exchange.method;
  exchange.reply = method.reply_prototype->New(exchange.arena.get());
  Context context = {
      runtime_,
      catalog_,
      call,
      method.name,
      *exchange.grants,
      exchange.role.value_or(Role::kRead),
      exchange.target,
      Workers(InBackground(method.lane) ? &runtime_.background_helpers
                                        : &runtime_.foreground_helpers,
              std::move(stop)),
      exchange.arena,
      embedders_,
      exchange.texts.uid()};
  const auto handle = [&] {
    absl::Status status =
        method.handle(context, *exchange.request, *exchange.reply);
    exchange.target.Present(*exchange.reply);
    return status;
  };
  // A change may have been committed, so its reply is counted but not refused.
  if (method.role != Role::kRead) {
    RETURN_IF_ERROR(handle());
    exchange.arena.Recount();
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(exchange.arena.Build(handle));
  return exchange.descriptor.server_streaming()
             ? absl::OkStatus()
             : call.ReserveReply(*exchange.reply);
}

void Dispatcher::Finish(Exchange& exchange, const absl::Status& status) {
  Record(exchange.descriptor, status,
         std::chrono::steady_clock::now() - exchange.arrival);
  const bool has_reply = status.ok() && !exchange.descriptor.server_streaming();
  exchange.call.Finish(status, has_reply ? exchange.reply : nullptr);
}

void Dispatcher::Record(const MethodDescriptor& method,
                        const absl::Status& status,
                        std::chrono::steady_clock::duration time) {
  metrics_.RecordCall(method.index(), status.code(), time);
  if (status.ok()) return;
  Log(absl::IsInternal(status) || absl::IsDataLoss(status) ? Level::kError
                                                           : Level::kDebug,
      "call failed",
      {{"method", methods_[method.index()].name}, {"error", status}});
}

}  // namespace nearbound
