#include "cli/files/date_column.h"

#include "absl/time/time.h"

namespace nearbound {
namespace {

std::optional<std::string> ReadAs(const std::string& format,
                                  std::string_view cell) {
  const absl::TimeZone utc = absl::UTCTimeZone();
  for (const std::string clock : {"", " %H:%M", " %H:%M:%E*S", " %H:%M:%E*S%Ez",
                                  " %I:%M %p", " %I:%M:%S %p"}) {
    absl::Time time;
    if (!absl::ParseTime(format + clock, std::string(cell), &time, nullptr)) {
      continue;
    }
    // %Y would take the 24 of 1/2/24 for a year of the first century.
    const absl::CivilDay day = absl::ToCivilDay(time, utc);
    if (day.year() < 1000 || day.year() > 9999) break;
    const bool date_alone = clock.empty() && absl::FromCivil(day, utc) == time;
    return absl::FormatTime(date_alone ? "%Y-%m-%d" : "%Y-%m-%dT%H:%M:%E*SZ",
                            time, utc);
  }
  return std::nullopt;
}

}  // namespace

DateColumn::DateColumn(const std::string& format) : formats_({format}) {
  if (!format.empty()) return;
  formats_ = {"%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y",
              "%m-%d-%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y"};
}

bool DateColumn::Survey(std::string_view cell) {
  std::optional<std::string> first;
  std::erase_if(formats_, [&](const std::string& format) {
    const std::optional<std::string> date = ReadAs(format, cell);
    if (!first) first = date;
    disputed_ |= date && date != first;
    return !date;
  });
  return !formats_.empty();
}

std::optional<std::string> DateColumn::Read(std::string_view cell) const {
  return formats_.empty() ? std::nullopt : ReadAs(formats_[0], cell);
}

}  // namespace nearbound
