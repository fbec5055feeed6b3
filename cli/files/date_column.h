#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nearbound {

// Works out how a column spells the dates that ParseTimestamp does not take,
// such as 31/01/2024 or 31 Jan 2024. A time of day may follow the date.
class DateColumn {
 public:
  // `format` is as in strptime. If it is empty, the usual ones are considered.
  explicit DateColumn(const std::string& format);

  // Rules out the formats that `cell` does not fit. False if none is left.
  bool Survey(std::string_view cell);

  // Whether the formats that are left read some surveyed cell differently.
  bool ambiguous() const { return disputed_ && formats_.size() > 1; }

  // As text that ParseTimestamp takes.
  std::optional<std::string> Read(std::string_view cell) const;

 private:
  std::vector<std::string> formats_;
  bool disputed_ = false;
};

}  // namespace nearbound
