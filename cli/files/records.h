#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"

namespace nearbound {

// A row's text by field, under names as KeyOf has them. A list of numbers in
// the field `x` stands under `x_vector`.
using Record = std::map<std::string, std::string>;

// The rows of a file that has few and short fields.
class RecordReader {
 public:
  virtual ~RecordReader() = default;

  // Adds the next row to an empty `record`; false at the end of the file.
  virtual absl::StatusOr<bool> Next(Record& record) = 0;

  virtual absl::Status Rewind() = 0;

  // Names the row last read.
  virtual std::string Place() const = 0;
};

}  // namespace nearbound
