// The rows of one file as items, whatever its format.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/files/source.h"
#include "nearbound/v1/items.pb.h"

namespace nearbound {

// What a user can say about a file where the defaults do not fit.
struct Layout {
  std::string id_column;  // "id" if empty, and then it may be missing.
  // Names, or ranges written FIRST..LAST.
  std::vector<std::string> vector_columns;
  std::optional<bool> header;
  bool has_vectors = true;  // False for a file of metadata.
};

class ItemReader {
 public:
  virtual ~ItemReader() = default;

  // Adds the next row to an empty `item`; false at the end of the file. The id
  // stays empty only if the row has no such field.
  virtual absl::StatusOr<bool> Next(v1::Item& item) = 0;

  // A CSV column's type follows from all of its cells, so metadata has its
  // final types only when a file is read a second time.
  virtual absl::Status Rewind() = 0;

  // Names the row last read.
  virtual std::string Place() const = 0;

  // How the columns were understood, if a user might expect otherwise.
  virtual std::string Interpretation() const { return ""; }
};

// `source` must outlive the result.
absl::StatusOr<std::unique_ptr<ItemReader>> OpenItemReader(
    Source& source, const Layout& layout);

// Replaces `vector`, refusing values that a collection would.
absl::Status SetVector(std::span<const double> values,
                       google::protobuf::RepeatedField<float>& vector);

absl::Status SetId(std::string_view id, v1::Item& item);

// Whether a field of this name holds a whole vector, unless `layout` names
// another.
bool NamesVector(std::string_view name, const Layout& layout);
bool NamesId(std::string_view name, const Layout& layout);

}  // namespace nearbound
