#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/types/span.h"
#include "cli/files/item_reader.h"

namespace nearbound {

struct ItemFileOptions {
  std::string path;
  // Optional: ids and metadata for the rows of `path`, matched by position.
  std::string metadata_path;
  std::string encoding;
  Layout layout;
};

// Fails if `collection` would refuse the vector's length, or its zeros.
absl::Status CheckVector(const v1::Collection& collection,
                         absl::Span<const float> vector);

// A query's vector and text, either of which may be missing.
v1::Point TakePoint(v1::Item& item);

// Items, updates or queries from a file that has been read to its end and found
// to suit its destination, so that a caller can act on its first row knowing
// that the last is good too. Rows are streamed; only ids are held, and only
// while checking that they are unique.
class ItemFile {
 public:
  // Gets the share checked so far. Its error ends the check.
  using Progress = std::function<absl::Status(double share)>;

  // An error names the file, the line or row, and the cause.
  static absl::StatusOr<ItemFile> Open(const ItemFileOptions& options,
                                       Destination destination,
                                       const Progress& progress = {});

  int64_t size() const { return size_; }
  int dimension() const { return destination_.collection.dimension(); }
  bool has_ids() const { return has_ids_; }
  const FileSurvey& survey() const { return survey_; }

  // Replaces `item` with the next; false after the last. An item without an id
  // in either file gets its row number.
  absl::StatusOr<bool> Next(v1::Item& item);

  // Returns to the first row, which has the number `first_id`.
  absl::Status Rewind(int64_t first_id = 0);

  // Names the row last read.
  std::string Place() const { return vectors_.reader->Place(); }

 private:
  struct Part {
    std::unique_ptr<Source> source;
    std::unique_ptr<ItemReader> reader;
  };

  ItemFile() = default;

  absl::Status CheckAll(const Progress& progress);
  absl::Status CheckIdSource(const Layout& layout) const;
  absl::Status JoinMetadata(bool has_vector, v1::Item& item);
  absl::Status CheckRow(const v1::Item& item);

  Part vectors_;
  Part metadata_;
  Destination destination_;
  FileSurvey survey_;
  bool has_ids_ = false;
  int64_t first_id_ = 0;
  int64_t next_row_ = 0;
  int64_t size_ = 0;
};

}  // namespace nearbound
