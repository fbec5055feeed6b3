#include "bench/support/matrix.h"

#include <fstream>
#include <sstream>

#include "base/status.h"

namespace nearbound {

absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return NotFound("cannot open %s", path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

absl::StatusOr<Matrix> ReadNpy(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return NotFound("cannot open %s", path.string());
  // The magic, version and header length, then a header that ends its line.
  file.ignore(10);
  std::string header;
  std::getline(file, header);
  size_t rows = 0;
  Matrix matrix;
  if (std::sscanf(
          header.c_str(),
          "{'descr': '<f4', 'fortran_order': False, 'shape': (%zu, %zu)", &rows,
          &matrix.columns) != 2 ||
      matrix.columns == 0) {
    return InvalidArgument("%s is not a float32 matrix in C order",
                           path.string());
  }
  matrix.values.resize(rows * matrix.columns);
  if (!file.read(reinterpret_cast<char*>(matrix.values.data()),
                 matrix.values.size() * sizeof(float))) {
    return InvalidArgument("%s is cut short", path.string());
  }
  return matrix;
}

}  // namespace nearbound
