#include "cli/command.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"

namespace nearbound {

absl::Status ParseValue(const std::string& text, std::string& value) {
  value = text;
  return absl::OkStatus();
}

absl::Status ParseValue(const std::string& text, bool& value) {
  if (absl::SimpleAtob(text, &value)) return absl::OkStatus();
  return InvalidArgument("\"%s\" is neither true nor false", text);
}

absl::Status ParseValue(const std::string& text, double& value) {
  if (absl::SimpleAtod(text, &value) && std::isfinite(value)) {
    return absl::OkStatus();
  }
  return InvalidArgument("\"%s\" is not a finite number", text);
}

absl::Status ParseValue(const std::string& text,
                        std::vector<std::string>& values) {
  values.push_back(text);
  return absl::OkStatus();
}

absl::StatusOr<size_t> ParseChoice(const std::string& text,
                                   const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, text);
  if (found != choices.end()) return found - choices.begin();
  return InvalidArgument("\"%s\" is not one of %s", text,
                         absl::StrJoin(choices, ", "));
}

Command& Command::AddCommand(std::string command_name,
                             std::string command_summary) {
  return commands.emplace_back(Command{.name = std::move(command_name),
                                       .summary = std::move(command_summary)});
}

Option& Command::AddOption(std::string option_name, std::string help,
                           Option::Setter set) {
  return options.emplace_back(Option{.name = std::move(option_name),
                                     .help = std::move(help),
                                     .set = std::move(set)});
}

}  // namespace nearbound
