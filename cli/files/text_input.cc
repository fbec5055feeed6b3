#include "cli/files/text_input.h"

#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "cli/files/cells.h"

namespace nearbound {
namespace {

constexpr size_t kFailed = static_cast<size_t>(-1);

// Appends what it can of `bytes` to `text` and removes that from `bytes`.
// Returns iconv's errno, or 0.
int Convert(iconv_t converter, std::string& bytes, std::string& text) {
  char* in = bytes.data();
  size_t in_left = bytes.size();
  size_t out_left = 4 * bytes.size();
  text.resize(text.size() + out_left);
  char* out = text.data() + text.size() - out_left;
  const int error =
      iconv(converter, &in, &in_left, &out, &out_left) == kFailed ? errno : 0;
  text.resize(text.size() - out_left);
  bytes.erase(0, bytes.size() - in_left);
  return error;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  // Unlike UTF-8 itself, UTF-32 as the target refuses values past U+10FFFF.
  iconv_t converter = iconv_open("UTF-32LE", "UTF-8");
  const absl::Cleanup done = [converter] { iconv_close(converter); };
  std::string bytes(text);
  std::string converted;
  return Convert(converter, bytes, converted) == 0;
}

absl::StatusOr<TextInput> TextInput::Open(InputFile& file,
                                          std::string encoding) {
  RETURN_IF_ERROR(file.Seek(0));
  ASSIGN_OR_RETURN(const std::string mark, file.ReadUpTo(2));
  if (encoding.empty()) {
    encoding = mark == "\xff\xfe" || mark == "\xfe\xff" ? "UTF-16" : "UTF-8";
  }
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<size_t>(converter) == kFailed) {
    return InvalidArgument("unknown encoding \"%s\"; `iconv -l` lists them",
                           encoding);
  }
  TextInput text(file, std::move(encoding), converter);
  RETURN_IF_ERROR(text.Rewind());
  return text;
}

TextInput::TextInput(InputFile& file, std::string encoding, iconv_t converter)
    : file_(&file),
      encoding_(std::move(encoding)),
      converter_(converter, iconv_close) {}

absl::Status TextInput::Rewind() {
  iconv(converter_.get(), nullptr, nullptr, nullptr, nullptr);
  undecoded_.clear();
  undecodable_ = false;
  text_.clear();
  position_ = 0;
  line_ = 0;
  within_line_ = false;
  return file_->Seek(0);
}

std::string TextInput::Place(int64_t line) const {
  return absl::StrFormat("%s, line %d", name(), line);
}

absl::StatusOr<bool> TextInput::Decode() {
  ASSIGN_OR_RETURN(const std::string bytes, file_->ReadUpTo(1 << 16));
  if (undecodable_ || (bytes.empty() && !undecoded_.empty())) {
    return InvalidArgument(
        "%s: this is not %s text; save the file as UTF-8, or name its "
        "encoding, as in --encoding windows-1252",
        Place(line_ + 1), encoding_);
  }
  text_.erase(0, std::exchange(position_, 0));
  undecoded_ += bytes;
  undecodable_ = Convert(converter_.get(), undecoded_, text_) == EILSEQ;
  return !bytes.empty();
}

absl::StatusOr<std::string_view> TextInput::Take(size_t limit) {
  const bool continued = std::exchange(within_line_, false);
  std::string_view line;
  for (bool more = true;;) {
    const std::string_view rest = std::string_view(text_).substr(position_);
    line = rest.substr(0, rest.find('\n'));
    line = line.substr(0, line.find('\r'));
    const std::string_view end = rest.substr(line.size(), 2);
    // A CR that ends the buffer may be half of a CRLF.
    if (!more || (!end.empty() && end != "\r")) {
      line = rest.substr(0, line.size() + (end == "\r\n" ? 2 : 1));
      break;
    }
    within_line_ = line.size() > limit;
    if (within_line_) break;
    ASSIGN_OR_RETURN(more, Decode());
  }
  position_ += line.size();
  if (!continued && ++line_ == 1 && line.starts_with("\xef\xbb\xbf")) {
    line.remove_prefix(3);
  }
  return line;
}

absl::StatusOr<std::string_view> TextInput::NextLine() {
  ASSIGN_OR_RETURN(const std::string_view line, Take(kMaxRowBytes));
  if (!within_line_) return line;
  return InvalidArgument("%s: the line is longer than %d MiB", Place(line_),
                         kMaxRowBytes >> 20);
}

absl::StatusOr<std::string_view> TextInput::NextFilledLine() {
  while (true) {
    ASSIGN_OR_RETURN(const std::string_view line, NextLine());
    if (line.empty() || !Trimmed(line).empty()) return line;
  }
}

absl::StatusOr<std::string_view> TextInput::NextPiece() {
  return Take(1 << 16);
}

}  // namespace nearbound
