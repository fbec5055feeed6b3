// The rows of one file as items, whatever its format.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/files/layout.h"
#include "cli/files/source.h"
#include "nearbound/v1/items.pb.h"

namespace nearbound {

// What the first reading of a file has found.
struct FileSurvey {
  // Those that it has columns for, as the collection spells them.
  std::set<std::string> fields;

  // As in ColumnRoles.
  std::vector<std::string> vector_columns;
  std::string possible_id;

  // How the columns were understood, where a user might expect otherwise.
  std::vector<std::string> notes;
};

// A file is read twice. A column's type follows from all of its cells, so
// metadata has its final types only the second time.
class ItemReader {
 public:
  virtual ~ItemReader() = default;

  // Adds the next row to an empty `item`; false at the end of the file. The id
  // stays empty only if the row has no such field.
  virtual absl::StatusOr<bool> Next(v1::Item& item) = 0;

  // Ends the first reading, and adds what it found to `survey`.
  virtual absl::Status EndSurvey(FileSurvey& /*survey*/) {
    return absl::OkStatus();
  }

  virtual absl::Status Rewind() = 0;

  // Names the row last read.
  virtual std::string Place() const = 0;
};

// `has_vectors` is false for a file of metadata. `source` must outlive the
// result.
absl::StatusOr<std::unique_ptr<ItemReader>> OpenItemReader(
    Source& source, const Layout& layout, const Destination& destination,
    bool has_vectors);

// Replaces `vector`, refusing values that a collection would.
absl::Status SetVector(std::span<const double> values,
                       google::protobuf::RepeatedField<float>& vector);

}  // namespace nearbound
