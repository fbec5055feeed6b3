// The program's one use of CLI11.
#pragma once

#include <map>
#include <string>

#include "cli/command.h"

namespace nearbound {

// Sets the options in `argv` and returns the command that it names, or null
// after printing the help or the version.
absl::StatusOr<Command*> ParseCommandLine(Command& program, int argc,
                                          const char* const* argv);

// The `name = value` lines of a TOML or INI file.
absl::StatusOr<std::map<std::string, std::string>> ReadSettingsFile(
    const std::string& path);

}  // namespace nearbound
