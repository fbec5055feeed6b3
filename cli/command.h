// Commands and their options as plain data, so that one file alone has to
// include the argument parser.
#pragma once

#include <charconv>
#include <concepts>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"

namespace nearbound {

// An option ("--name" or "-k") or a positional argument ("NAME").
struct Option {
  using Setter = std::function<absl::Status(const std::string& text)>;

  Option& Required() {
    required = true;
    return *this;
  }
  Option& Takes(std::string name) {
    value_name = std::move(name);
    return *this;
  }

  std::string name;
  std::string help;
  Setter set;                       // A flag passes "true".
  std::string value_name = "TEXT";  // Empty for a flag.
  std::string group = "Options";    // Its heading in the help; empty hides it.
  bool required = false;
  bool repeated = false;
  bool given = false;  // Whether the command line holds it.
};

absl::Status ParseValue(const std::string& text, std::string& value);
absl::Status ParseValue(const std::string& text, bool& value);
absl::Status ParseValue(const std::string& text, double& value);
absl::Status ParseValue(const std::string& text,
                        std::vector<std::string>& values);

template <std::integral Integer>
absl::Status ParseValue(const std::string& text, Integer& value) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error == std::errc() && stop == end) return absl::OkStatus();
  return InvalidArgument("\"%s\" is not a whole number in range", text);
}

// The position of `text` among `choices`, or an error that lists them.
absl::StatusOr<size_t> ParseChoice(const std::string& text,
                                   const std::vector<std::string>& choices);

// References to a command's options, subcommands and state stay valid for as
// long as it lives.
struct Command {
  Command& AddCommand(std::string command_name, std::string command_summary);

  Option& AddOption(std::string option_name, std::string help,
                    Option::Setter set);

  // An option that writes to `target`; a flag if that is a bool.
  template <typename T>
  Option& Bind(const std::string& option_name, T& target,
               const std::string& help) {
    Option& option =
        AddOption(option_name, help, [&target](const std::string& text) {
          return ParseValue(text, target);
        });
    if (std::is_arithmetic_v<T>) option.value_name = "N";
    if (std::is_same_v<T, bool>) option.value_name.clear();
    option.repeated = std::is_same_v<T, std::vector<std::string>>;
    return option;
  }

  // A new object for options to write to and `run` to read.
  template <typename T>
  T& Keep() {
    return *static_cast<T*>(state.emplace_back(std::make_shared<T>()).get());
  }

  std::string name;
  std::string summary;
  std::string footer;
  std::list<Option> options;
  std::list<Command> commands;
  std::function<absl::Status()> run;  // Unset if there are subcommands.
  std::vector<std::shared_ptr<void>> state;
};

}  // namespace nearbound
