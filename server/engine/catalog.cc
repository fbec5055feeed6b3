#include "server/engine/catalog.h"

#include <algorithm>
#include <limits>

#include "base/status.h"

namespace nearbound {

std::shared_ptr<Collection> Catalog::Find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = collections_.find(name);
  return found == collections_.end() ? nullptr : found->second;
}

std::optional<Pinned> Catalog::TryPin(std::string_view name,
                                      const Tokens& tokens) const {
  Pinned pinned = {Find(name)};
  if (pinned.collection) pinned.view = pinned.collection->Pin();
  const View* const view = pinned.view.get();
  if (view == nullptr ||
      tokens.writes > Token{view->head.uid, view->head.version} ||
      tokens.model > Token{view->head.uid, view->activation}) {
    return std::nullopt;
  }
  return pinned;
}

absl::StatusOr<Pinned> Catalog::Pin(std::string_view name,
                                    const Tokens& tokens) {
  if (std::optional<Pinned> pinned = TryPin(name, tokens)) return *pinned;

  // The store's head satisfies any token that can be satisfied. One from before
  // the database was restored to an earlier point may be ahead even of that.
  ASSIGN_OR_RETURN(const store::Head head,
                   runtime_.store.Get(store::FindCollection, name));
  ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, Open(head));
  RETURN_IF_ERROR(collection->Sync());
  if (tokens.model.uid == head.uid) {
    RETURN_IF_ERROR(collection->AwaitActivation(
        std::min(tokens.model.count, head.activation)));
  }
  if (auto view = collection->Pin()) return Pinned{collection, std::move(view)};
  return absl::UnavailableError("the collection is being reloaded. Try again.");
}

absl::Status Catalog::Apply(const store::Head& written) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, Open(written));
  // Worth a long wait, since a reader without the token would miss the write.
  absl::Status synced =
      collection->Sync(written.version, std::chrono::minutes(1));
  return absl::IsNotFound(synced) ? Refresh().status() : synced;
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Open(
    const store::Schema& schema) {
  const auto find = [&] {
    auto collection = Find(schema.name);
    return collection && collection->schema().uid == schema.uid ? collection
                                                                : nullptr;
  };
  if (auto collection = find()) return collection;
  RETURN_IF_ERROR(Refresh().status());
  if (auto collection = find()) return collection;
  return store::NoSuchCollection(schema.name);
}

std::vector<std::shared_ptr<Collection>> Catalog::All() const {
  std::vector<std::shared_ptr<Collection>> all;
  const std::lock_guard lock(mutex_);
  all.reserve(collections_.size());
  for (const auto& [name, collection] : collections_) all.push_back(collection);
  return all;
}

absl::StatusOr<std::vector<store::Head>> Catalog::Refresh() {
  const std::lock_guard refreshing(refresh_mutex_);
  ASSIGN_OR_RETURN(std::vector<store::Head> heads,
                   runtime_.store.Get(store::ListCollections, "",
                                      std::numeric_limits<int64_t>::max()));
  ByName other;
  for (const store::Head& head : heads) {
    std::shared_ptr<Collection> collection = Find(head.name);
    if (collection == nullptr || collection->schema().uid != head.uid) {
      collection = std::make_shared<Collection>(runtime_, head);
    }
    other.emplace(head.name, std::move(collection));
  }
  {
    const std::lock_guard lock(mutex_);
    collections_.swap(other);
  }
  for (const auto& [name, former] : other) {
    if (Find(name) != former) former->Abandon();
  }
  return heads;
}

absl::Status Catalog::Follow() {
  ASSIGN_OR_RETURN(const std::vector<store::Head> heads, Refresh());
  absl::Status outcome;
  for (const store::Head& head : heads) {
    const std::shared_ptr<Collection> collection = Find(head.name);
    if (collection == nullptr) continue;
    const auto view = collection->Pin();
    if (view && view->head.version == head.version &&
        view->head.stamp == head.stamp) {
      continue;
    }
    const absl::Status synced = collection->Sync();
    if (absl::IsUnavailable(synced)) outcome.Update(synced);
  }
  return outcome;
}

}  // namespace nearbound
