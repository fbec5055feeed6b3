#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace nearbound {

// Row-major floats.
struct Matrix {
  size_t rows() const { return values.size() / columns; }
  std::span<const float> row(size_t index) const { return slice(index, 1); }
  std::span<const float> slice(size_t first_row, size_t count) const {
    return {values.data() + first_row * columns, count * columns};
  }

  size_t columns = 1;
  std::vector<float> values;
};

absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path);

// Reads what numpy.save writes for a two-dimensional float32 array in C order.
absl::StatusOr<Matrix> ReadNpy(const std::filesystem::path& path);

}  // namespace nearbound
