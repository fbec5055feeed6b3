#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace nearbound {

// Each includes those before it.
enum class Role { kRead, kWrite, kAdmin };

const char* NameOf(Role role);

// What one key may do.
class Grants {
 public:
  // On the collection or alias with that name, or on all if it is empty.
  void Add(Role role, const std::string& name = "");

  std::optional<Role> RoleOnAll() const { return on_all_; }
  std::optional<Role> RoleOn(std::string_view name) const;
  Role greatest() const { return greatest_; }

  // PermissionDenied unless it has `needed` on `name`.
  absl::Status Check(std::string_view method, Role needed,
                     std::string_view name) const;

 private:
  Role greatest_ = Role::kRead;
  std::optional<Role> on_all_;
  std::map<std::string, Role, std::less<>> by_name_;
};

}  // namespace nearbound
