#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nearbound {

// A file that appears, or replaces the one at its path, only once it is whole.
// Destruction before Commit leaves the path as it was.
class OutputFile {
 public:
  // "-" is standard output. That, a pipe and a device are written directly.
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(
      const std::string& path);

  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Control characters are escaped on their way to a terminal.
  absl::Status Write(std::string_view bytes);

  // Moves back to the first byte, which a pipe cannot.
  absl::Status Rewind();

  // Makes the file durable and gives it its name.
  absl::Status Commit();

 private:
  OutputFile(std::string path, std::string draft, std::FILE* stream);

  absl::Status Check(bool succeeded) const;

  std::string path_;
  std::string draft_;  // Empty if written directly, or committed.
  std::FILE* stream_;
  bool terminal_;
};

absl::Status WriteWholeFile(const std::string& path, std::string_view bytes);

}  // namespace nearbound
