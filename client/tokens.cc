#include "client/tokens.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <random>

#include "absl/strings/str_format.h"

namespace nearbound {
namespace {

// Empty if the message has no such field.
std::string TextOf(const Tokens::Message& message, const std::string& name) {
  const auto* field = message.GetDescriptor()->FindFieldByName(name);
  return field ? message.GetReflection()->GetString(message, field) : "";
}

// The name that a request's tokens are kept under.
std::string NameIn(const Tokens::Message& request) {
  const std::string alias = TextOf(request, "alias");
  return alias.empty() ? TextOf(request, "collection") : alias;
}

}  // namespace

void Tokens::Stamp(Message& request) const {
  const auto* type = request.GetDescriptor();
  const auto* reflection = request.GetReflection();
  const auto* id = type->FindFieldByName("request_id");
  if (id != nullptr && reflection->GetString(request, id).empty()) {
    std::random_device random;
    reflection->SetString(&request, id,
                          absl::StrFormat("%08x%08x%08x%08x", random(),
                                          random(), random(), random()));
  }

  const std::lock_guard lock(mutex_);
  const auto tokens = seen_.find(NameIn(request));
  if (tokens == seen_.end()) return;
  for (const auto& [name, token] : tokens->second) {
    const auto* field = type->FindFieldByName(name);
    if (field != nullptr && reflection->GetString(request, field) < token) {
      reflection->SetString(&request, field, token);
    }
  }
}

void Tokens::Remember(const Message& request, const Message& reply) {
  static const std::string kNames[] = {"consistency_token", "model_token"};
  for (const std::string& name : kNames) {
    std::string token = TextOf(reply, name);
    if (token.empty()) continue;
    const std::lock_guard lock(mutex_);
    std::string& greatest = seen_[NameIn(request)][name];
    if (greatest < token) greatest = std::move(token);
  }
}

void Tokens::Forget(const std::string& collection) {
  const std::lock_guard lock(mutex_);
  seen_.erase(collection);
}

}  // namespace nearbound
