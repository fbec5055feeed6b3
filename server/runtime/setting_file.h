#pragma once

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

#include "base/status.h"

namespace nearbound {

// The text of the file that `flag` names. No path gives no text.
inline absl::StatusOr<std::string> ReadSettingFile(const char* flag,
                                                   const std::string& path) {
  if (path.empty()) return "";
  errno = 0;
  std::ostringstream text;
  if (text << std::ifstream(path).rdbuf()) return text.str();
  return InvalidArgument("cannot read %s \"%s\": %s", flag, path,
                         errno != 0 ? std::strerror(errno) : "it is empty");
}

}  // namespace nearbound
