#include "server/keys.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace nearbound {
namespace {

constexpr size_t kMinKeyBytes = 16;
constexpr Role kRoles[] = {Role::kRead, Role::kWrite, Role::kAdmin};

}  // namespace

Keys::Digest Keys::DigestOf(std::string_view key) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(),
         digest.data());
  return digest;
}

absl::Status Keys::Add(std::string_view text, std::string_view source) {
  bool any = false;
  const absl::string_view content =
      absl::StripPrefix({text.data(), text.size()}, "\xEF\xBB\xBF");
  for (int number = 0;
       const absl::string_view line : absl::StrSplit(content, '\n')) {
    ++number;
    if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(line), "#"))
      continue;
    for (const absl::string_view entry :
         absl::StrSplit(line, absl::ByAnyChar(", \t\r"), absl::SkipEmpty())) {
      const std::pair<std::string, std::string> parts =
          absl::StrSplit(entry, absl::MaxSplits(':', 1));
      const std::pair<std::string, std::string> scope =
          absl::StrSplit(parts.first, absl::MaxSplits('@', 1));
      std::string name;
      const bool sound_name =
          scope.first == parts.first ||
          (absl::CUnescape(scope.second, &name) && !name.empty());
      const auto* role = std::ranges::find_if(kRoles, [&](Role candidate) {
        return absl::EqualsIgnoreCase(scope.first, NameOf(candidate));
      });
      if (role == std::end(kRoles) || !sound_name ||
          parts.second.size() < kMinKeyBytes ||
          !std::ranges::all_of(parts.second, absl::ascii_isgraph)) {
        return InvalidArgument(
            "line %d of %s has an entry that is not ROLE:KEY or "
            "ROLE@COLLECTION:KEY. The roles are "
            "read, write and admin, and a key is %d or more ASCII characters "
            "without spaces; `openssl rand -hex 24` makes one.",
            number, source, kMinKeyBytes);
      }
      auto& grants = entries_[DigestOf(parts.second)];
      Grants wider = grants ? *grants : Grants();
      wider.Add(*role, name);
      grants = std::make_shared<Grants>(std::move(wider));
      any = true;
    }
  }
  if (any) return absl::OkStatus();
  return InvalidArgument("%s holds no keys. Write entries as ROLE:KEY.",
                         source);
}

absl::StatusOr<std::shared_ptr<const Grants>> Keys::Authenticate(
    std::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()},
                                  kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs an API key. Send the header `authorization: Bearer "
        "KEY`, or set NEARBOUND_API_KEY for the clients.");
  }
  const absl::string_view key = absl::StripAsciiWhitespace(
      absl::string_view(authorization.data(), authorization.size())
          .substr(kScheme.size()));
  const Digest offered = DigestOf({key.data(), key.size()});
  std::shared_ptr<const Grants> found;
  for (const auto& [digest, grants] : entries_) {
    if (CRYPTO_memcmp(digest.data(), offered.data(), digest.size()) == 0) {
      found = grants;
    }
  }
  if (found) return found;
  return absl::UnauthenticatedError("this server does not know that API key");
}

}  // namespace nearbound
