#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/files/input_file.h"
#include "cli/files/text_input.h"

namespace nearbound {

enum class FileFormat { kNpy, kCsv, kTsv, kJsonLines };

// What a path's extension promises, if anything.
std::optional<FileFormat> FormatOfName(const std::string& path);

// An open file, and its format as its content shows it. Readers point into it,
// so it does not move.
struct Source {
  // `encoding` is as in TextInput.
  static absl::StatusOr<std::unique_ptr<Source>> Open(
      const std::string& path, const std::string& encoding);

  InputFile file;
  FileFormat format = FileFormat::kNpy;  // kCsv stands for any delimiter.
  std::unique_ptr<TextInput> text;       // Null for kNpy.
};

}  // namespace nearbound
