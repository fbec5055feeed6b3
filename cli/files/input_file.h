#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"

struct gzFile_s;

namespace nearbound {

// `status` with `place` put before its message.
absl::Status At(const std::string& place, const absl::Status& status);

// A file's bytes, decompressed if it is gzipped, to be read any number of
// times. Errors name the file.
class InputFile {
 public:
  // "-" is standard input. A pipe is first copied to a temporary file.
  static absl::StatusOr<InputFile> Open(const std::string& path);

  const std::string& name() const { return name_; }

  // Returns fewer bytes than fit only at the end of the file.
  absl::StatusOr<size_t> Read(std::span<char> buffer);
  absl::StatusOr<std::string> ReadUpTo(size_t size);

  absl::Status Seek(int64_t offset);

  // From 0 to 1.
  double ShareRead() const;

 private:
  InputFile(std::string name, int descriptor);

  std::string name_;
  int64_t stored_size_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

// The whole of a file that has at most `limit` bytes.
absl::StatusOr<std::string> ReadSmallFile(const std::string& path,
                                          size_t limit);

}  // namespace nearbound
