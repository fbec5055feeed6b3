#include "cli/files/npy.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace nearbound {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kMaxHeaderBytes = 1 << 16;
constexpr int64_t kMaxRows = int64_t{1} << 40;

struct Half {
  explicit operator double() const {
    // Placed in a float, the exponent lacks the difference of the two biases.
    const uint32_t magnitude = bits & 0x7fffU;
    const uint32_t not_finite = magnitude >= 0x7c00 ? 0x7f800000 : 0;
    const double value = std::bit_cast<float>(magnitude << 13 | not_finite);
    return value * (bits == magnitude ? 0x1p112 : -0x1p112);
  }
  uint16_t bits;
};

template <typename T>
void Convert(const char* bytes, size_t stride, std::span<double> values) {
  for (double& value : values) {
    T stored;
    std::memcpy(&stored, bytes, sizeof stored);
    value = static_cast<double>(stored);
    bytes += stride;
  }
}

// What follows `key` in the header, which is the text of a Python dict.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) return {};
  const size_t value = header.find_first_not_of(' ', colon + 1);
  return header.substr(std::min(value, header.size()));
}

absl::Status DamagedHeader() {
  return InvalidArgument(
      "the .npy header is damaged; save the array again with numpy.save");
}

}  // namespace

absl::StatusOr<NpyReader> NpyReader::Open(InputFile& file) {
  RETURN_IF_ERROR(file.Seek(0));
  ASSIGN_OR_RETURN(const std::string start, file.ReadUpTo(8));
  if (start.size() < 8 || !start.starts_with(kNpyMagic) || start[6] < 1 ||
      start[6] > 3) {
    return InvalidArgument("%s is not a .npy file of version 1, 2 or 3",
                           file.name());
  }
  ASSIGN_OR_RETURN(const std::string length,
                   file.ReadUpTo(start[6] == 1 ? 2 : 4));
  uint32_t header_size = 0;
  std::memcpy(&header_size, length.data(), length.size());
  ASSIGN_OR_RETURN(
      const std::string header,
      file.ReadUpTo(std::min<size_t>(header_size, kMaxHeaderBytes)));
  if (header.size() != header_size) return At(file.name(), DamagedHeader());

  NpyReader reader(file);
  reader.data_offset_ = start.size() + length.size() + header.size();
  RETURN_IF_ERROR(At(file.name(), reader.ParseHeader(header)));
  return reader;
}

absl::Status NpyReader::ParseHeader(std::string_view header) {
  const std::string_view type = ValueOf(header, "descr");
  const std::string_view order = ValueOf(header, "fortran_order");
  const std::string_view shape = ValueOf(header, "shape");
  by_column_ = order.starts_with("True");
  if (type.empty() || (!by_column_ && !order.starts_with("False")) ||
      !shape.starts_with('(') || shape.find(')') == std::string_view::npos) {
    return DamagedHeader();
  }
  RETURN_IF_ERROR(ParseType(
      type[0] == '[' ? "records" : type.substr(1, type.find(type[0], 1) - 1)));
  return ParseShape(shape.substr(1, shape.find(')') - 1));
}

absl::Status NpyReader::ParseType(std::string_view type) {
  const auto accept = [&]<typename T>(char kind, T /*example*/) {
    if (type.empty() || type.substr(1) != kind + std::to_string(sizeof(T))) {
      return false;
    }
    swapped_ = type[0] == '>';
    value_size_ = sizeof(T);
    convert_ = Convert<T>;
    return true;
  };
  if (accept('f', Half()) || accept('f', 0.0F) || accept('f', 0.0) ||
      accept('f', 0.0L) || accept('i', int8_t()) || accept('i', int16_t()) ||
      accept('i', int32_t()) || accept('i', int64_t()) ||
      accept('u', uint8_t()) || accept('u', uint16_t()) ||
      accept('u', uint32_t()) || accept('u', uint64_t()) ||
      accept('b', uint8_t())) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "the array's type is \"%.40s\", but only floats (such as float32 and "
      "float64), integers and bools are accepted; convert it with "
      "astype(\"float32\")",
      type);
}

absl::Status NpyReader::ParseShape(std::string_view shape) {
  std::vector<int64_t> sizes;
  // Python 2 wrote an L after each size.
  for (const absl::string_view size : absl::StrSplit(
           std::string(shape), absl::ByAnyChar(", L"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(size, &sizes.emplace_back()) || sizes.back() < 0 ||
        sizes.back() > kMaxRows) {
      return DamagedHeader();
    }
  }
  if (sizes.empty() || sizes.size() > 2) {
    return InvalidArgument(
        "the array's shape is (%.60s), but it must be (rows, values); flatten "
        "each row with reshape(len(array), -1)",
        shape);
  }
  if (sizes.back() < 1 || sizes.back() > kMaxDimension) {
    return InvalidArgument(
        "the array's rows have %d values, but a vector has from 1 to %d",
        sizes.back(), kMaxDimension);
  }
  rows_ = sizes.size() == 2 ? sizes[0] : 1;
  row_.resize(sizes.back());
  return absl::OkStatus();
}

absl::Status NpyReader::ReadBlock() {
  // Column order costs a read for each column, so its blocks are larger.
  const size_t target_bytes = by_column_ ? 8 << 20 : 256 << 10;
  const size_t row_bytes = row_.size() * value_size_;
  block_begin_ = next_row_;
  block_rows_ = std::min<int64_t>(rows_ - next_row_, target_bytes / row_bytes);
  block_.resize(block_rows_ * row_bytes);

  const size_t pieces = by_column_ ? row_.size() : 1;
  const size_t piece_bytes = block_.size() / pieces;
  for (size_t piece = 0; piece < pieces; ++piece) {
    const int64_t first_value =
        by_column_ ? piece * rows_ + block_begin_ : block_begin_ * row_.size();
    RETURN_IF_ERROR(file_->Seek(data_offset_ + first_value * value_size_));
    ASSIGN_OR_RETURN(const size_t size,
                     file_->Read({&block_[piece * piece_bytes], piece_bytes}));
    if (size < piece_bytes) {
      return InvalidArgument(
          "%s is cut short: it lacks some of the %d rows that its header "
          "announces; copy or save it again",
          file_->name(), rows_);
    }
  }
  for (size_t i = 0; swapped_ && i < block_.size(); i += value_size_) {
    std::reverse(&block_[i], &block_[i] + value_size_);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::span<const double>> NpyReader::NextRow() {
  if (next_row_ == rows_) {
    ASSIGN_OR_RETURN(const std::string extra, file_->ReadUpTo(1));
    if (extra.empty()) return std::span<const double>();
    return InvalidArgument(
        "%s goes on after its %d rows, as if several arrays were saved to it; "
        "join them with numpy.concatenate",
        file_->name(), rows_);
  }
  if (next_row_ == block_begin_ + block_rows_) RETURN_IF_ERROR(ReadBlock());
  const size_t row = next_row_++ - block_begin_;
  if (by_column_) {
    convert_(&block_[row * value_size_], block_rows_ * value_size_, row_);
  } else {
    convert_(&block_[row * row_.size() * value_size_], value_size_, row_);
  }
  return std::span<const double>(row_);
}

std::string NpyReader::Place() const {
  return absl::StrFormat("%s, row %d", file_->name(), next_row_ - 1);
}

std::string NpyHeader(int64_t rows, int64_t columns) {
  constexpr char kLength = 118;  // The data then starts at byte 128.
  std::string header(kNpyMagic);
  header += {1, 0, kLength, 0};
  absl::StrAppendFormat(
      &header, "%-*s\n", kLength - 1,
      absl::StrFormat(
          "{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", rows,
          columns));
  return header;
}

}  // namespace nearbound
