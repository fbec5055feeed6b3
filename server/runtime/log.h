// The server's log: one event a line on standard error. Values are quoted and
// escaped, so that users' text cannot pose as another line or field.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <variant>

#include "absl/status/status.h"

namespace nearbound {

enum class LogFormat { kText, kJson };

enum class Level { kDebug, kInfo, kWarning, kError };

struct LogField {
  LogField(const char* name, std::string text)
      : name(name), value(std::move(text)) {}
  LogField(const char* name, std::integral auto number)
      : name(name), value(static_cast<int64_t>(number)) {}
  LogField(const char* name, const absl::Status& status)
      : name(name), value(status.ToString()) {}

  const char* name;
  std::variant<std::string, int64_t> value;
};

// For the whole process. InvalidArgument lists the levels.
absl::Status ConfigureLog(const std::string& level, LogFormat format);

void Log(Level level, const char* event,
         std::initializer_list<LogField> fields = {});

}  // namespace nearbound
