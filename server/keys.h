#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/api.h"

namespace nearbound {

const char* NameOf(Role role);

// The API keys, of which only digests are kept. No error quotes a key.
class Keys {
 public:
  // Adds the ROLE:KEY entries of `text`; `source` names it in errors.
  absl::Status Add(std::string_view text, std::string_view source);

  bool empty() const { return entries_.empty(); }

  // The role of the key in an `authorization` header, or Unauthenticated. Its
  // time does not depend on how much of a key is right.
  absl::StatusOr<Role> Authenticate(std::string_view authorization) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest DigestOf(std::string_view key);

  std::vector<std::pair<Digest, Role>> entries_;
};

}  // namespace nearbound
