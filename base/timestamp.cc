#include "base/timestamp.h"

#include <algorithm>

#include "absl/strings/ascii.h"

namespace nearbound {
namespace {

constexpr std::string_view kDate = "0000-00-00";
constexpr std::string_view kMinute = "0000-00-00T00:00";

// Abseil alone would also take "1-2-3", "infinite-future" and outer spaces.
bool BeginsLike(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(
      text.substr(0, pattern.size()), pattern, [](char found, char wanted) {
        if (wanted == 'T') return found == 'T' || found == 't' || found == ' ';
        return wanted == '0' ? absl::ascii_isdigit(found) : found == wanted;
      });
}

}  // namespace

std::optional<absl::Time> ParseTimestamp(std::string_view text) {
  if (!BeginsLike(text, text.size() == kDate.size() ? kDate : kMinute) ||
      absl::ascii_isspace(text.back())) {
    return std::nullopt;
  }
  std::string spelled(text);
  if (spelled.size() == kDate.size()) spelled += "T00:00";
  spelled[kDate.size()] = 'T';
  if (spelled[kMinute.size()] != ':') spelled.insert(kMinute.size(), ":00");
  absl::Time time;
  if (!absl::ParseTime("%Y-%m-%dT%H:%M:%E*S%Ez", spelled, &time, nullptr) &&
      !absl::ParseTime("%Y-%m-%dT%H:%M:%E*S", spelled, &time, nullptr)) {
    return std::nullopt;
  }
  // An offset can carry it out of the years that have four digits.
  const auto year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  return year >= 1 && year <= 9999 ? std::optional(time) : std::nullopt;
}

std::optional<std::string> NormalizeTimestamp(std::string_view text) {
  const std::optional<absl::Time> time = ParseTimestamp(text);
  if (!time) return std::nullopt;
  if (text.size() == kDate.size()) return std::string(text);
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*SZ", *time, absl::UTCTimeZone());
}

}  // namespace nearbound
