#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "cli/files/input_file.h"

namespace nearbound {

// No row of 4,096 values and 64 KiB of metadata comes near this.
inline constexpr size_t kMaxRowBytes = size_t{4} << 20;

bool IsUtf8(std::string_view text);

// The lines of a text file, in UTF-8.
class TextInput {
 public:
  // An empty `encoding` means UTF-8, or UTF-16 if the file has its byte-order
  // mark. `file` must outlive the result.
  static absl::StatusOr<TextInput> Open(InputFile& file, std::string encoding);

  // The next line with its LF, CRLF or CR, valid until the next call. Empty at
  // the end of the file.
  absl::StatusOr<std::string_view> NextLine();

  // The same, past lines of white space.
  absl::StatusOr<std::string_view> NextFilledLine();

  // As NextLine, but a line of any length comes, in several pieces if need be.
  absl::StatusOr<std::string_view> NextPiece();

  absl::Status Rewind();

  // The number of the last line returned, from 1.
  int64_t line() const { return line_; }

  // Such as "items.csv, line 7".
  std::string Place(int64_t line) const;
  const std::string& name() const { return file_->name(); }

 private:
  TextInput(InputFile& file, std::string encoding, iconv_t converter);

  // Stops within a line once it has more than `limit` bytes.
  absl::StatusOr<std::string_view> Take(size_t limit);

  // Appends to `text_`; false at the end of the file.
  absl::StatusOr<bool> Decode();

  InputFile* file_;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_;
  std::string undecoded_;
  bool undecodable_ = false;  // Whether `text_` ends at a bad byte.
  std::string text_;
  size_t position_ = 0;
  int64_t line_ = 0;
  bool within_line_ = false;
};

}  // namespace nearbound
