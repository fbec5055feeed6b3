#pragma once

#include <functional>
#include <vector>

#include "server/api.h"
#include "server/calls/context.h"

namespace nearbound {

// Each lane has its own threads and queue, so that one kind of call, however
// slow or many, leaves room for the others.
enum class Lane {
  kMemory,    // As kRead, unless the request needs only memory.
  kRead,      // Reads of the store.
  kWrite,     // Changes, which mostly wait for a shared commit.
  kLong,      // Seconds or minutes of computing.
  kTransfer,  // Backups and restores, which go at their client's pace.
  kActivate,  // Waits for an index. A rollback must find a thread at once.
  kWatch,     // Mostly waiting.
};

// The request's collection, if it has tokens and memory is as new as they are.
template <typename Request>
std::optional<Pinned> PinInMemory(const Catalog& catalog,
                                  const Message& message) {
  const auto& request = static_cast<const Request&>(message);
  if constexpr (requires { request.consistency_token(); }) {
    if (const absl::StatusOr<Tokens> tokens = TokensOf(request); tokens.ok())
      return catalog.TryPin(request.collection(), *tokens);
  }
  return std::nullopt;
}

// The lane that a request of Lane::kMemory really needs.
template <typename Request>
Lane LaneFor(const Catalog& catalog, const Message& message) {
  const auto& request = static_cast<const Request&>(message);
  if constexpr (requires { request.has_preview_model_version(); }) {
    if (request.has_preview_model_version()) return Lane::kLong;
  }
  if constexpr (requires { request.include_metadata(); }) {
    if (request.include_metadata() || request.include_vectors())
      return Lane::kRead;
  }
  if constexpr (requires { request.label_field(); }) return Lane::kRead;
  return PinInMemory<Request>(catalog, request) ? Lane::kMemory : Lane::kRead;
}

// How one method of the service is served. A handler of a stream uses
// Context::call for the messages that flow on it.
struct Method {
  template <typename Request, typename Reply>
  Method(const char* name, Role role, Lane lane,
         absl::Status (*handler)(Context&, const Request&, Reply&))
      : name(name),
        role(role),
        lane(lane),
        request_prototype(&Request::default_instance()),
        reply_prototype(&Reply::default_instance()),
        target_fields(*request_prototype),
        handle([handler](Context& context, const Message& request,
                         Message& reply) {
          return handler(context, static_cast<const Request&>(request),
                         static_cast<Reply&>(reply));
        }),
        lane_for(LaneFor<Request>),
        pin_in_memory(PinInMemory<Request>) {}

  const char* name;
  Role role;
  Lane lane;
  const Message* request_prototype;
  const Message* reply_prototype;
  TargetFields target_fields;
  std::function<absl::Status(Context&, const Message&, Message&)> handle;
  Lane (*lane_for)(const Catalog&, const Message&);
  std::optional<Pinned> (*pin_in_memory)(const Catalog&, const Message&);

  // If not, the name in the request is taken as it is.
  bool follows_aliases = true;

  // If set, tells whether a request of Lane::kMemory takes less time than
  // handing it to another thread is worth, and waits for nothing.
  bool (*is_quick)(const Catalog&, const Message&) = nullptr;
};

std::vector<Method> CollectionMethods();
std::vector<Method> AliasMethods();
std::vector<Method> ItemMethods();
std::vector<Method> SearchMethods();
std::vector<Method> ClassifyMethods();
std::vector<Method> ComparisonMethods();
std::vector<Method> JudgementMethods();
std::vector<Method> FeedbackMethods();
std::vector<Method> JobMethods();
std::vector<Method> DuplicateMethods();
std::vector<Method> ModelMethods();
std::vector<Method> EvaluationMethods();
std::vector<Method> BackupMethods();

}  // namespace nearbound
