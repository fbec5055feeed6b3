// The console's files, which embed.cmake compiles into the program.
#pragma once

#include <span>
#include <string_view>

namespace nearbound {

struct Asset {
  std::string_view path;  // As in a URL, such as "/index.html".
  const char* content_type;
  std::string_view content;
};

std::span<const Asset> ConsoleAssets();

}  // namespace nearbound
