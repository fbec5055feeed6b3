// What is known about a file of items before it is read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nearbound/v1/collections.pb.h"

namespace nearbound {

// The column of a query's text, and its name among the query's metadata.
inline constexpr char kQueryText[] = "text";

// What a user can say about a file where the defaults do not fit.
struct Layout {
  std::string id_column;  // "id" if empty, and then it may be missing.
  bool has_ids = true;    // If false, no column holds them.
  // Names, or ranges written FIRST..LAST.
  std::vector<std::string> vector_columns;
  std::optional<bool> header;
  std::string date_format;  // As in DateColumn.
};

// What the rows are for.
struct Destination {
  enum Use {
    kQueries,  // Of their metadata, only `label_field` and the text are read.
    kImport,
    kUpdate,  // A vector is ignored, and a blank gives a value with no kind.
    kIds,     // Nothing else is read.
  };

  bool needs_vectors() const { return use == kQueries || use == kImport; }
  // Whether a text can stand for the vector.
  bool takes_text() const {
    return use == kQueries
               ? collection.has_text()
               : use == kImport && !collection.text().embedder().empty();
  }
  bool writes() const { return use == kImport || use == kUpdate; }

  // A dimension of 0 takes that of the first row.
  v1::Collection collection;
  Use use = kQueries;
  std::string label_field;
};

}  // namespace nearbound
