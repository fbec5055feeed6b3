#include "server/store/operations/updates.h"

#include <algorithm>

#include "base/status.h"
#include "server/store/fields.h"
#include "server/store/records.h"
#include "server/store/text.h"
#include "server/store/validation.h"

namespace nearbound::operations {
namespace {

struct Target {
  std::string_view id;
  size_t index;  // In the request.
};

// Of an ItemUpdate, or of the request itself.
absl::Status CheckChange(const auto& change, const Place& place) {
  RETURN_IF_ERROR(CheckValues(change.set(), place));
  for (const std::string& name : change.unset()) {
    if (change.set().count(name) == 0) continue;
    return InvalidArgument("%s both sets and unsets the field \"%.200s\"",
                           place.ToString(), name);
  }
  return absl::OkStatus();
}

std::string EncodedText(const store::Schema& schema, const ValueMap& values) {
  if (schema.text == nullptr) return "";
  const auto found = values.find(schema.text->field);
  return found == values.end() ? "" : found->second.SerializeAsString();
}

void Change(const ValueMap& set,
            const google::protobuf::RepeatedPtrField<std::string>& unset,
            ValueMap& values) {
  for (const auto& [name, value] : set) values[name] = value;
  for (const std::string& name : unset) values.erase(name);
}

class Update {
 public:
  Update(const v1::UpdateItemsRequest& request, const Matched* matched)
      : request_(request), matched_(matched), shared_(request.set()) {}

  size_t size() const { return targets_.size(); }

  // All that needs no store.
  absl::Status Check() {
    if (request_.updates().empty() && shared_.empty() &&
        request_.unset().empty()) {
      return InvalidArgument("the request neither sets nor unsets a field");
    }
    RETURN_IF_ERROR(CheckChange(request_, {"the request", Place::kWhole}));
    if (matched_ != nullptr) {
      for (const std::string& id : matched_->ids) targets_.push_back({id, 0});
    }
    for (const std::string& id : request_.ids())
      targets_.push_back({id, targets_.size()});
    for (const v1::ItemUpdate& update : request_.updates()) {
      const Target& target =
          targets_.emplace_back(Target{update.id(), targets_.size()});
      RETURN_IF_ERROR(CheckChange(update, PlaceOf(target)));
      uses_.Add(update.set(), target.index);
    }
    uses_.Add(request_.set(), request_.updates_size());
    return SortTargets();
  }

  // Returns how many items it changed.
  absl::StatusOr<size_t> Apply(store::Connection& db, store::Head& head,
                               const Workers::StopCheck& stop) {
    ASSIGN_OR_RETURN(
        Fields fields, uses_.Admit(*head.fields, [&](size_t i) -> std::string {
          if (i == request_.updates_size()) return "the request";
          return Place{"updates", i, "", request_.updates(i).id()}.ToString();
        }));
    uses_.Convert(shared_);
    for (size_t first = 0; first < size(); first += kItemsPerStep) {
      RETURN_IF_ERROR(stop());
      RETURN_IF_ERROR(
          Step(db, head,
               std::span(targets_).subspan(
                   first, std::min(kItemsPerStep, size() - first))));
    }
    if (count_ == 0) return 0;
    for (const std::string& name : request_.unset()) {
      RETURN_IF_ERROR(CheckField(fields, name, "unset"));
    }
    RETURN_IF_ERROR(store::SaveFields(db, head, std::move(fields)));
    return count_;
  }

 private:
  Place PlaceOf(const Target& target) const {
    if (matched_ != nullptr) return {"an item", Place::kWhole, "", target.id};
    return {request_.ids().empty() ? "updates" : "ids", target.index, "",
            target.id.substr(0, kMaxIdBytes)};
  }

  // The store's indexes are quickest to read and write in this order.
  absl::Status SortTargets() {
    std::ranges::stable_sort(targets_, {}, &Target::id);
    const auto repeat = std::ranges::adjacent_find(targets_, {}, &Target::id);
    if (repeat != targets_.end() && !request_.updates().empty()) {
      return InvalidArgument(
          "%s has the same id as updates[%d]. Send each id once in a request.",
          PlaceOf(repeat[1]).ToString(), repeat->index);
    }
    targets_.erase(std::unique(targets_.begin(), targets_.end(),
                               [](Target a, Target b) { return a.id == b.id; }),
                   targets_.end());
    return absl::OkStatus();
  }

  // Nothing for an item that is to be left alone.
  absl::StatusOr<std::optional<std::string>> NewMetadata(
      const store::Schema& schema, const Target& target,
      const store::ItemRow& row) {
    if (matched_ != nullptr) {
      ASSIGN_OR_RETURN(const bool matches, matched_->Holds(row));
      if (!matches) return std::nullopt;
    }
    RETURN_IF_ERROR(Decode(row.metadata, holder_));
    ValueMap& values = *holder_.mutable_metadata();
    const std::string text = EncodedText(schema, values);
    if (!request_.updates().empty()) {
      const v1::ItemUpdate& own = request_.updates(target.index);
      ValueMap converted;
      if (uses_.converts()) uses_.Convert(converted = own.set());
      Change(uses_.converts() ? converted : own.set(), own.unset(), values);
    }
    Change(shared_, request_.unset(), values);
    if (EncodedText(schema, values) != text)
      RETURN_IF_ERROR(
          CheckNotTextField(schema, schema.text->field, "an update"));
    std::string encoded = holder_.SerializeAsString();
    RETURN_IF_ERROR(CheckMetadataSize(encoded, PlaceOf(target)));
    return encoded;
  }

  absl::Status Step(store::Connection& db, store::Head& head,
                    std::span<const Target> targets) {
    std::vector<std::string_view> ids;
    for (const Target& target : targets) ids.push_back(target.id);
    std::vector<absl::StatusOr<std::optional<std::string>>> results(
        ids.size(), absl::Status(absl::StatusCode::kNotFound, ""));
    RETURN_IF_ERROR(store::ReadItems(db, head.uid, ids, store::Vectors::kOmit,
                                     [&](size_t i, const store::ItemRow& row) {
                                       results[i] =
                                           NewMetadata(head, targets[i], row);
                                     }));
    std::vector<store::ItemRow> rows;
    for (size_t i = 0; i < ids.size(); ++i) {
      if (absl::IsNotFound(results[i].status())) {
        if (request_.allow_missing() || matched_ != nullptr) continue;
        return NoSuchItem(head, ids[i],
                          {PlaceOf(targets[i]).list, targets[i].index});
      }
      RETURN_IF_ERROR(results[i].status());
      if (const auto& metadata = *results[i])
        rows.push_back({.id = ids[i], .metadata = *metadata});
    }
    RETURN_IF_ERROR(store::WriteUpdates(db, head, rows, count_));
    count_ += rows.size();
    return absl::OkStatus();
  }

  const v1::UpdateItemsRequest& request_;
  const Matched* const matched_;
  ValueMap shared_;
  FieldUses uses_;
  std::vector<Target> targets_;
  v1::Item holder_;
  size_t count_ = 0;
};

}  // namespace

absl::Status UpdateItems(const Mutation& mutation,
                         const v1::UpdateItemsRequest& request,
                         const Matched* matched,
                         v1::UpdateItemsResponse& reply) {
  Update update(request, matched);
  RETURN_IF_ERROR(update.Check());
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(const size_t count,
                         update.Apply(db, head, mutation.stop));
        reply.set_updated_count(count);
        return absl::OkStatus();
      },
      {.small = update.size() <= kSmallWriteRows},
      matched != nullptr ? matched->at.uid : 0);
}

}  // namespace nearbound::operations
