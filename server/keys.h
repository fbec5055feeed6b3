#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/api.h"

namespace nearbound {

// The API keys, of which only digests are kept. No error quotes a key.
class Keys {
 public:
  // Adds the ROLE:KEY and ROLE@COLLECTION:KEY entries of `text`; `source` names
  // it in errors.
  absl::Status Add(std::string_view text, std::string_view source);

  bool empty() const { return entries_.empty(); }

  // What the key in an `authorization` header may do, or Unauthenticated. Its
  // time does not depend on how much of a key is right.
  absl::StatusOr<std::shared_ptr<const Grants>> Authenticate(
      std::string_view authorization) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest DigestOf(std::string_view key);

  std::map<Digest, std::shared_ptr<const Grants>> entries_;
};

}  // namespace nearbound
