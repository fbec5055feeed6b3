#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace nearbound {

// A point in one collection's history: a version in a consistency token, an
// activation in a model token. Later points have greater text, also after the
// collection is created again, so clients need only keep the greatest.
struct Token {
  // Empty text is the beginning of time.
  static absl::StatusOr<Token> Parse(std::string_view text) {
    Token token;
    const auto parse = [&](size_t offset, int64_t& number) {
      const char* const end = text.data() + offset + 16;
      const auto result = std::from_chars(end - 16, end, number, 16);
      return result.ec == std::errc() && result.ptr == end;
    };
    if (text.empty() ||
        (text.size() == 32 && parse(0, token.uid) && parse(16, token.count))) {
      return token;
    }
    return InvalidArgument(
        "the request has a token that no server gave out. Send tokens "
        "unchanged, or leave them empty.");
  }

  std::string ToString() const {
    return absl::StrFormat("%016x%016x", uid, count);
  }

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the default.
  auto operator<=>(const Token&) const = default;

  int64_t uid = 0;
  int64_t count = 0;
};

}  // namespace nearbound
