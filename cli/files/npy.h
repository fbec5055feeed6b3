// NumPy's .npy format.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/files/input_file.h"

namespace nearbound {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr size_t kMaxDimension = 4096;

// Streams the rows of a matrix of any float, integer or bool type, in either
// byte order and memory order. A one-dimensional array is one row.
class NpyReader {
 public:
  // `file` must outlive the result.
  static absl::StatusOr<NpyReader> Open(InputFile& file);

  // The next row, valid until the next call. Empty after the last.
  absl::StatusOr<std::span<const double>> NextRow();

  void Rewind() { next_row_ = block_begin_ = block_rows_ = 0; }

  // Names the last row returned, counting from 0 as NumPy does.
  std::string Place() const;

 private:
  // Converts values that lie `stride` bytes apart.
  using Converter = void (*)(const char* bytes, size_t stride,
                             std::span<double> values);

  explicit NpyReader(InputFile& file) : file_(&file) {}

  absl::Status ParseHeader(std::string_view header);
  absl::Status ParseType(std::string_view type);
  absl::Status ParseShape(std::string_view shape);
  absl::Status ReadBlock();

  InputFile* file_;
  int64_t data_offset_ = 0;
  int64_t rows_ = 0;
  size_t value_size_ = 0;
  bool swapped_ = false;
  bool by_column_ = false;
  Converter convert_ = nullptr;

  // Consecutive rows, in the file's own memory order.
  std::vector<char> block_;
  int64_t block_begin_ = 0;
  int64_t block_rows_ = 0;
  int64_t next_row_ = 0;
  std::vector<double> row_;
};

// The header of a float32 matrix. Its length does not depend on the shape.
std::string NpyHeader(int64_t rows, int64_t columns);

}  // namespace nearbound
