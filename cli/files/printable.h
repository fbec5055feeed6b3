#pragma once

#include <string>
#include <string_view>

namespace nearbound {

// `text` with whatever could steer a terminal written as an escape, like \x1b,
// except for the characters in `allowed`.
std::string Printable(std::string_view text, std::string_view allowed = "");

}  // namespace nearbound
