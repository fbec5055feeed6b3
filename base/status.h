// Early returns for absl::Status, and errors built from a format string.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"

#define RETURN_IF_ERROR(expression)                           \
  do {                                                        \
    if (absl::Status failure = (expression); !failure.ok()) { \
      return failure;                                         \
    }                                                         \
  } while (false)

#define NEARBOUND_JOIN_EXPANDED(a, b) a##b
#define NEARBOUND_JOIN(a, b) NEARBOUND_JOIN_EXPANDED(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define NEARBOUND_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                          \
  if (!result.ok()) return std::move(result).status();  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, ...)                                   \
  NEARBOUND_ASSIGN_OR_RETURN(NEARBOUND_JOIN(result_, __LINE__), target, \
                             __VA_ARGS__)

namespace nearbound {

template <typename... Args>
absl::Status Error(absl::StatusCode code,
                   const absl::FormatSpec<Args...>& format,
                   const Args&... args) {
  return {code, absl::StrFormat(format, args...)};
}

// The caller should change the request.
template <typename... Args>
absl::Status InvalidArgument(const absl::FormatSpec<Args...>& format,
                             const Args&... args) {
  return {absl::StatusCode::kInvalidArgument, absl::StrFormat(format, args...)};
}

// The caller should change the state first.
template <typename... Args>
absl::Status FailedPrecondition(const absl::FormatSpec<Args...>& format,
                                const Args&... args) {
  return {absl::StatusCode::kFailedPrecondition,
          absl::StrFormat(format, args...)};
}

template <typename... Args>
absl::Status NotFound(const absl::FormatSpec<Args...>& format,
                      const Args&... args) {
  return {absl::StatusCode::kNotFound, absl::StrFormat(format, args...)};
}

}  // namespace nearbound
