// Reads arbitrary bytes as a .npy file.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "base/status.h"
#include "cli/files/npy.h"

namespace nearbound {
namespace {

absl::Status ReadAll(const std::string& path) {
  ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  ASSIGN_OR_RETURN(NpyReader reader, NpyReader::Open(file));
  for (size_t width = 0;;) {
    ASSIGN_OR_RETURN(const std::span<const double> row, reader.NextRow());
    if (row.empty()) return absl::OkStatus();
    if (width == 0) width = row.size();
    if (row.size() != width || width > kMaxDimension) std::abort();
  }
}

}  // namespace
}  // namespace nearbound

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const int file = memfd_create("input", 0);
  if (write(file, data, size) != static_cast<ssize_t>(size)) std::abort();
  nearbound::ReadAll("/proc/self/fd/" + std::to_string(file)).IgnoreError();
  close(file);
  return 0;
}
