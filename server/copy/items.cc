#include "server/copy/items.h"

#include <algorithm>
#include <map>

#include "server/copy/supervision.h"
#include "server/engine/admission.h"
#include "server/store/fields.h"
#include "server/store/operations/items.h"
#include "server/store/text.h"

namespace nearbound::copy {
namespace {

constexpr size_t kItemsPerStep = 512;
// The share of the job's progress.
constexpr double kCopyingEnds = 0.8;

struct Change {
  bool deleted = false;
  bool only_metadata = false;
  std::string metadata;
  v1::Item item;  // With the metadata decoded.
  bool needed = true;
};
using Changes = std::map<std::string, Change, std::less<>>;

// Marks what the destination has already, and takes over its vectors where they
// still hold.
absl::Status CompareWithStored(const Destination& to, Changes& changes) {
  std::vector<std::string_view> ids;
  for (auto& [id, change] : changes) {
    ids.push_back(id);
    // An update may come ahead of its item, which will then have it.
    change.needed = !change.deleted && !change.only_metadata;
  }
  v1::Item stored;
  return store::VisitItems(
      to.store(), to.schema().uid, ids, store::Vectors::kInclude,
      to.attempt.workers,
      [&](size_t, const store::ItemRow& row) -> absl::Status {
        Change& change = changes.find(row.id)->second;
        RETURN_IF_ERROR(Decode(row.metadata, stored));
        if (to.embeds ? TextOf(to.schema(), stored) ==
                            TextOf(to.schema(), change.item)
                      : change.only_metadata)
          CopyVector(row.vector, *change.item.mutable_vector());
        change.needed = change.deleted || change.metadata != row.metadata ||
                        VectorBytes(change.item.vector()) != row.vector;
        return absl::OkStatus();
      });
}

absl::Status EmbedTexts(const Destination& to, Changes& changes) {
  std::vector<embed::Slot> slots;
  for (auto& [id, change] : changes) {
    if (change.deleted || !change.item.vector().empty()) continue;
    const Place place = {"an item", Place::kWhole, "", id};
    slots.push_back({place, TextOf(to.schema(), change.item),
                     change.item.mutable_vector()});
    RETURN_IF_ERROR(CheckText(slots.back().text, place));
  }
  return to.Embed(embed::Kind::kPassage, slots);
}

absl::Status WriteRows(const Destination& to,
                       std::span<const store::ItemRow> rows) {
  if (rows.empty()) return absl::OkStatus();
  const Attempt& attempt = to.attempt;
  ASSIGN_OR_RETURN(const ItemRoom::Share room,
                   AdmitItems(attempt.runtime, attempt.collection.live, rows,
                              attempt.workers));
  return to.Write(
      [&](store::Connection& db, store::Head& head, v1::Copy&) -> absl::Status {
        RETURN_IF_ERROR(operations::WriteRows(db, head, rows));
        return ReviveJudgements(db, head, to.source.uid, rows);
      });
}

// The fields, which come before the items that have them.
absl::Status CopyFields(const Destination& to, const store::Head& source) {
  Fields fields = *source.fields;
  if (const auto& text = to.schema().text) {
    const FieldTypes held =
        std::exchange(fields[text->field], {FieldType::kText});
    if (!held.empty() && held != fields[text->field]) {
      return InvalidArgument(
          "the field \"%s\" holds %s, so it cannot be the text field of the "
          "copy",
          text->field, held.ToString());
    }
  }
  ASSIGN_OR_RETURN(const store::Head present,
                   to.store().Get(store::ReadHead, to.schema()));
  const std::string& columns =
      to.embeds ? present.vector_columns : source.vector_columns;
  if (fields == *present.fields && columns == present.vector_columns)
    return absl::OkStatus();
  return to.Write(
      [&](store::Connection& db, store::Head& head, v1::Copy&) -> absl::Status {
        RETURN_IF_ERROR(store::SaveVectorColumns(db, head, columns));
        return store::SaveFields(db, head, fields);
      });
}

}  // namespace

absl::StatusOr<store::Head> ItemCopier::CatchUp() {
  while (true) {
    RETURN_IF_ERROR(to_.attempt.workers.Check());
    if (!cursor_) {
      ASSIGN_OR_RETURN(const store::Head source,
                       to_.store().Get(store::ReadHead, to_.source));
      ASSIGN_OR_RETURN(total_, to_.store().Get(store::CountItems, source.uid));
      cursor_.emplace(source);
      has_leftovers_ = true;
      read_ = 0;
    }
    store::ItemCursor next = *cursor_;
    const absl::Status status = CopySome(next);
    // The source has forgotten changes that this has not seen.
    if (absl::IsAborted(status)) cursor_.reset();
    RETURN_IF_ERROR(status);
    cursor_ = next;
    if (has_leftovers_)
      to_.attempt.lease.Report(
          kCopyingEnds * std::min(1.0, read_ / (total_ + 1)), "copying items");
    if (!next.whole()) continue;
    if (!has_leftovers_) return next.head();
    RETURN_IF_ERROR(DeleteLeftovers());
    has_leftovers_ = false;
  }
}

absl::Status ItemCopier::CopySome(store::ItemCursor& cursor) {
  ASSIGN_OR_RETURN(const auto memory, to_.ReserveStep());
  Changes changes;
  size_t bytes = 0;
  RETURN_IF_ERROR(to_.store().Read([&](store::Connection& db) {
    return cursor.Next(db, [&](const store::ItemRow& row) {
      Change& change = changes[std::string(row.id)] = {
          row.deleted(), row.updated, std::string(row.metadata)};
      if (!to_.embeds) CopyVector(row.vector, *change.item.mutable_vector());
      bytes += to_.vector_bytes() + kCopies * row.metadata.size();
      return changes.size() < kItemsPerStep && bytes < kBytesPerStep;
    });
  }));
  for (auto& [id, change] : changes) {
    v1::Item holder;
    RETURN_IF_ERROR(Decode(change.metadata, holder));
    change.item.mutable_metadata()->swap(*holder.mutable_metadata());
  }
  read_ += changes.size();
  RETURN_IF_ERROR(CompareWithStored(to_, changes));
  std::erase_if(changes,
                [](const auto& entry) { return !entry.second.needed; });
  RETURN_IF_ERROR(CopyFields(to_, cursor.head()));
  if (to_.embeds) RETURN_IF_ERROR(EmbedTexts(to_, changes));
  std::vector<store::ItemRow> rows;
  rows.reserve(changes.size());
  for (const auto& [id, change] : changes) {
    rows.push_back(change.deleted
                       ? store::ItemRow{id}
                       : store::ItemRow{id, VectorBytes(change.item.vector()),
                                        change.metadata});
  }
  return WriteRows(to_, rows);
}

absl::Status ItemCopier::DeleteLeftovers() {
  constexpr size_t kPage = 4096;
  for (std::string after;;) {
    RETURN_IF_ERROR(to_.attempt.collection.live.Sync());
    ASSIGN_OR_RETURN(std::shared_ptr<const View> view, to_.attempt.Pin());
    ASSIGN_OR_RETURN(
        const auto page,
        std::exchange(view, nullptr)->snapshot->List({}, after, kPage));
    if (page.empty()) return absl::OkStatus();
    std::vector<store::ItemRow> gone;
    gone.reserve(page.size());
    for (const std::string& id : page) gone.push_back({id});
    const std::vector<std::string_view> ids(page.begin(), page.end());
    RETURN_IF_ERROR(store::VisitItems(
        to_.store(), to_.source.uid, ids, store::Vectors::kOmit,
        to_.attempt.workers, [&](size_t i, const store::ItemRow&) {
          gone[i].id = {};
          return absl::OkStatus();
        }));
    // A source that is being deleted has no items either.
    RETURN_IF_ERROR(to_.store().Get(store::ReadHead, to_.source).status());
    std::erase_if(gone,
                  [](const store::ItemRow& row) { return row.id.empty(); });
    RETURN_IF_ERROR(WriteRows(to_, gone));
    after = page.back();
  }
}

}  // namespace nearbound::copy
