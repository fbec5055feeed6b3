#include "cli/files/item_file.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "cli/files/cells.h"

namespace nearbound {
namespace {

constexpr size_t kMaxMetadataBytes = 64 << 10;

}  // namespace

absl::Status CheckVector(const v1::Collection& collection,
                         absl::Span<const float> vector) {
  if (vector.size() != collection.dimension()) {
    return InvalidArgument(
        "the vector has %d values, but %s has dimension %d; give vectors of "
        "that length",
        vector.size(),
        collection.name().empty() ? "the first row"
                                  : "collection " + Quoted(collection.name()),
        collection.dimension());
  }
  if (collection.metric() == v1::COSINE &&
      std::ranges::all_of(vector, [](float x) { return x == 0; })) {
    return InvalidArgument(
        "the vector is all zeros, which has no cosine; remove the row");
  }
  return absl::OkStatus();
}

v1::Point TakePoint(v1::Item& item) {
  v1::Point point;
  if (!item.vector().empty())
    point.mutable_vector()->mutable_values()->Swap(item.mutable_vector());
  if (const auto text = item.metadata().find(kQueryText);
      text != item.metadata().end())
    point.set_text(text->second.string_value());
  return point;
}

absl::StatusOr<ItemFile> ItemFile::Open(const ItemFileOptions& options,
                                        Destination destination,
                                        const Progress& progress) {
  ItemFile file;
  file.destination_ = std::move(destination);
  const auto open = [&](const std::string& path, const Layout& layout,
                        Part& part) -> absl::Status {
    ASSIGN_OR_RETURN(part.source, Source::Open(path, options.encoding));
    ASSIGN_OR_RETURN(
        part.reader,
        OpenItemReader(*part.source, layout, file.destination_,
                       /*has_vectors=*/&part == &file.vectors_ &&
                           file.destination_.use != Destination::kIds));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(open(options.path, options.layout, file.vectors_));
  if (!options.metadata_path.empty()) {
    Layout layout = options.layout;
    layout.header.reset();
    RETURN_IF_ERROR(open(options.metadata_path, layout, file.metadata_));
  }
  RETURN_IF_ERROR(file.CheckAll(progress));
  if (file.size_ == 0) {
    return InvalidArgument("%s has no rows", file.vectors_.source->file.name());
  }
  RETURN_IF_ERROR(file.CheckIdSource(options.layout));
  return file;
}

absl::Status ItemFile::CheckIdSource(const Layout& layout) const {
  if (has_ids_) return absl::OkStatus();
  if (!layout.id_column.empty()) {
    return InvalidArgument("there is no column %s to take ids from",
                           Quoted(layout.id_column));
  }
  if (!destination_.needs_vectors()) {
    return InvalidArgument(
        "%s has no column named id; name the column of ids with --id-column",
        vectors_.source->file.name());
  }
  if (!destination_.writes() || !layout.has_ids ||
      survey_.possible_id.empty()) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "no column is named id, but %s could hold the ids; give --id-column %s, "
      "or number the rows with --no-id-column",
      Quoted(survey_.possible_id), survey_.possible_id);
}

absl::Status ItemFile::CheckAll(const Progress& progress) {
  absl::flat_hash_map<std::string, int64_t> rows_by_id;
  v1::Item item;
  while (true) {
    ASSIGN_OR_RETURN(const bool found, Next(item));
    if (!found) break;
    if (has_ids_ && destination_.writes()) {
      const auto [first, added] = rows_by_id.emplace(item.id(), next_row_);
      if (!added) {
        return InvalidArgument(
            "%s: the id %s is also that of the row %d above; give each row its "
            "own",
            Place(), Quoted(item.id()), next_row_ - first->second);
      }
    }
    if (progress && next_row_ % 256 == 0) {
      RETURN_IF_ERROR(progress(vectors_.source->file.ShareRead()));
    }
  }
  size_ = next_row_;
  RETURN_IF_ERROR(vectors_.reader->EndSurvey(survey_));
  if (metadata_.reader) RETURN_IF_ERROR(metadata_.reader->EndSurvey(survey_));
  return Rewind();
}

absl::Status ItemFile::Rewind(int64_t first_id) {
  first_id_ = first_id;
  next_row_ = 0;
  if (metadata_.reader) RETURN_IF_ERROR(metadata_.reader->Rewind());
  return vectors_.reader->Rewind();
}

absl::StatusOr<bool> ItemFile::Next(v1::Item& item) {
  item.Clear();
  ASSIGN_OR_RETURN(const bool found, vectors_.reader->Next(item));
  if (metadata_.reader) RETURN_IF_ERROR(JoinMetadata(found, item));
  if (!found) return false;
  const absl::Status status = CheckRow(item);
  if (!status.ok()) return At(Place(), status);
  if (!has_ids_) item.set_id(std::to_string(first_id_ + next_row_));
  ++next_row_;
  return true;
}

absl::Status ItemFile::JoinMetadata(bool has_vector, v1::Item& item) {
  v1::Item extra;
  ASSIGN_OR_RETURN(const bool found, metadata_.reader->Next(extra));
  if (found != has_vector) {
    const Part& shorter = found ? vectors_ : metadata_;
    const Part& longer = found ? metadata_ : vectors_;
    return InvalidArgument(
        "%s has only %d rows that are not blank, but %s has more; vectors and "
        "metadata are matched by position, so they need equally many",
        shorter.source->file.name(), next_row_, longer.source->file.name());
  }
  if (!item.id().empty() && !extra.id().empty() && item.id() != extra.id()) {
    return InvalidArgument(
        "%s has the id %s, but %s has %s; put both files' rows in one order",
        Place(), Quoted(item.id()), metadata_.reader->Place(),
        Quoted(extra.id()));
  }
  item.MergeFrom(extra);
  return absl::OkStatus();
}

absl::Status ItemFile::CheckRow(const v1::Item& item) {
  if (next_row_ == 0) has_ids_ = !item.id().empty();
  if (has_ids_ == item.id().empty()) {
    return InvalidArgument(
        "some rows have an id and some do not; give each one");
  }
  v1::Collection& collection = destination_.collection;
  if (collection.dimension() == 0 && !item.vector().empty()) {
    collection.set_dimension(item.vector_size());
    collection.clear_name();
  }
  if (destination_.needs_vectors() &&
      !(destination_.takes_text() && item.vector().empty())) {
    RETURN_IF_ERROR(CheckVector(collection, item.vector()));
  }
  if (item.ByteSizeLong() > kMaxMetadataBytes) {
    v1::Item metadata;
    *metadata.mutable_metadata() = item.metadata();
    if (metadata.ByteSizeLong() > kMaxMetadataBytes) {
      return InvalidArgument(
          "the metadata takes %d bytes, but the limit is 64 KiB; shorten it",
          metadata.ByteSizeLong());
    }
  }
  return absl::OkStatus();
}

}  // namespace nearbound
