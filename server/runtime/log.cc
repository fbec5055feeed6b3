#include "server/runtime/log.h"

#include <google/protobuf/stubs/common.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "base/status.h"

#if GOOGLE_PROTOBUF_VERSION < 4022000
#include <google/protobuf/stubs/logging.h>
#define NEARBOUND_PROTOBUF_HAS_LOG_HANDLER
#endif

namespace nearbound {
namespace {

std::atomic<bool> as_json = false;

spdlog::logger& Logger() {
  static spdlog::logger logger(
      "nearbound", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return logger;
}

}  // namespace

absl::Status ConfigureLog(const std::string& level, LogFormat format) {
  const auto threshold = spdlog::level::from_str(level);
  if (threshold == spdlog::level::off && level != "off") {
    return InvalidArgument(
        "--log-level is \"%s\"; choose debug, info, warning, error or off",
        level);
  }
#ifdef NEARBOUND_PROTOBUF_HAS_LOG_HANDLER
  // It would write a plain line of its own for each request that is not UTF-8.
  google::protobuf::SetLogHandler(nullptr);
#endif
  as_json = format == LogFormat::kJson;
  Logger().set_level(threshold);
  Logger().set_pattern(
      as_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
              : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
      spdlog::pattern_time_type::utc);
  return absl::OkStatus();
}

void Log(Level level, const char* event,
         std::initializer_list<LogField> fields) {
  const auto severity = static_cast<spdlog::level::level_enum>(
      spdlog::level::debug + static_cast<int>(level));
  if (!Logger().should_log(severity)) return;
  std::string line =
      as_json ? absl::StrFormat(R"("event":"%s")", event) : event;
  for (const LogField& field : fields) {
    const std::string value = std::visit(
        [](const auto& plain) {
          return nlohmann::json(plain).dump(
              -1, ' ', /*ensure_ascii=*/true,
              nlohmann::json::error_handler_t::replace);
        },
        field.value);
    line += as_json ? absl::StrFormat(R"(,"%s":%s)", field.name, value)
                    : absl::StrFormat(" %s=%s", field.name, value);
  }
  Logger().log(severity, spdlog::string_view_t(line));
}

}  // namespace nearbound
