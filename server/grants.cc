#include "server/grants.h"

#include <algorithm>

#include "base/status.h"

namespace nearbound {

const char* NameOf(Role role) {
  constexpr const char* kNames[] = {"read", "write", "admin"};
  return kNames[static_cast<int>(role)];
}

void Grants::Add(Role role, const std::string& name) {
  greatest_ = std::max(greatest_, role);
  if (name.empty()) {
    on_all_ = std::max(on_all_.value_or(role), role);
  } else {
    by_name_[name] = std::max(by_name_[name], role);
  }
}

std::optional<Role> Grants::RoleOn(std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return on_all_;
  return std::max(on_all_.value_or(found->second), found->second);
}

absl::Status Grants::Check(std::string_view method, Role needed,
                           std::string_view name) const {
  if (RoleOn(name) >= needed) return absl::OkStatus();
  return Error(
      absl::StatusCode::kPermissionDenied,
      "%s needs the %s role on %s, but this key is limited to other "
      "collections or a lower role",
      method, NameOf(needed),
      name.empty() ? "every collection" : absl::StrFormat("\"%.200s\"", name));
}

}  // namespace nearbound
