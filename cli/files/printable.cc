#include "cli/files/printable.h"

#include <cstdint>

#include "absl/strings/str_format.h"

namespace nearbound {
namespace {

// The length in bytes of the control character that begins `text`, or 0: C0,
// DEL, C1, and the marks that reverse the direction of writing.
size_t ControlLength(std::string_view text) {
  const auto byte = [&](size_t i) -> int {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
  };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) >= 0x80 && byte(1) < 0xa0) return 2;
  const int rest = byte(1) << 8 | byte(2);
  const bool reverses =
      (rest >= 0x80aa && rest <= 0x80ae) || (rest >= 0x81a6 && rest <= 0x81a9);
  return byte(0) == 0xe2 && reverses ? 3 : 0;
}

}  // namespace

std::string Printable(std::string_view text, std::string_view allowed) {
  std::string printable;
  size_t control = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (control == 0 && allowed.find(text[i]) == std::string_view::npos) {
      control = ControlLength(text.substr(i));
    }
    if (control == 0) {
      printable.push_back(text[i]);
      continue;
    }
    absl::StrAppendFormat(&printable, "\\x%02x", static_cast<uint8_t>(text[i]));
    --control;
  }
  return printable;
}

}  // namespace nearbound
