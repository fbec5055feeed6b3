#pragma once

#include <functional>
#include <vector>

#include "server/api.h"
#include "server/calls/context.h"

namespace nearbound {

// Each lane has its own threads and queue, so that one kind of call, however
// slow or many, leaves room for the others.
enum class Lane {
  kRead,
  kWrite,
  kLong,   // Seconds or minutes of work.
  kWatch,  // Mostly waiting.
  kQuick,  // Quick calls for which their front end has no time.
};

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
        handle([handler](Context& context, const Message& request,
                         Message& reply) {
          return handler(context, static_cast<const Request&>(request),
                         static_cast<Reply&>(reply));
        }) {}

  const char* name;
  Role role;
  Lane lane;
  const Message* request_prototype;
  const Message* reply_prototype;
  std::function<absl::Status(Context&, const Message&, Message&)> handle;

  // If set, tells whether a request takes less time than handing it to another
  // thread is worth, and waits for nothing.
  bool (*is_quick)(const Catalog&, const Message&) = nullptr;
};

std::vector<Method> CollectionMethods();
std::vector<Method> ItemMethods();
std::vector<Method> QueryMethods();
std::vector<Method> JudgementMethods();
std::vector<Method> JobMethods();
std::vector<Method> ModelMethods();
std::vector<Method> EvaluationMethods();
std::vector<Method> BackupMethods();

}  // namespace nearbound
