#include "server/engine/catalog.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"

namespace nearbound {

Catalog::Catalog(Runtime& runtime) : runtime_(runtime) {
  runtime_.memory.OnPressure([this] {
    runtime_.embedded_queries.Clear();
    for (const auto& collection : All()) {
      collection->preview.Drop();
      collection->live.metadata_cache().Clear();
    }
  });
}

Catalog::~Catalog() { runtime_.memory.OnPressure(nullptr); }

std::shared_ptr<Collection> Catalog::Find(std::string_view name) const {
  const MutexLock lock(mutex_);
  const auto found = collections_.find(name);
  return found == collections_.end() ? nullptr : found->second.collection;
}

bool Catalog::Has(std::string_view name, int64_t least_uid) const {
  const auto collection = Find(name);
  return collection != nullptr && collection->schema().uid >= least_uid;
}

std::optional<Pinned> Catalog::TryPin(std::string_view name,
                                      const Tokens& tokens) const {
  Pinned pinned = {Find(name)};
  if (pinned.collection) pinned.view = pinned.collection->live.Pin();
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
  RETURN_IF_ERROR(collection->live.Sync());
  if (tokens.model.uid == head.uid) {
    RETURN_IF_ERROR(collection->live.AwaitActivation(
        std::min(tokens.model.count, head.activation)));
  }
  if (auto view = collection->live.Pin())
    return Pinned{collection, std::move(view)};
  return absl::UnavailableError("the collection is being reloaded. Try again.");
}

absl::Status Catalog::Apply(const store::Head& written) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, Open(written));
  // Worth a long wait, since a reader without the token would miss the write.
  absl::Status synced =
      collection->live.Sync(written.version, std::chrono::minutes(1));
  if (absl::IsNotFound(synced)) return Reread(written.name);
  if (!synced.ok()) collection->behind = true;
  return synced;
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Open(
    const store::Schema& schema) {
  const auto find = [&] {
    auto collection = Find(schema.name);
    return collection && collection->schema().uid == schema.uid ? collection
                                                                : nullptr;
  };
  if (auto collection = find()) return collection;
  RETURN_IF_ERROR(Reread(schema.name));
  if (auto collection = find()) return collection;
  return store::NoSuchCollection(schema.name);
}

std::vector<std::shared_ptr<Collection>> Catalog::All() const {
  std::vector<std::shared_ptr<Collection>> all;
  const MutexLock lock(mutex_);
  all.reserve(collections_.size());
  for (const auto& [name, entry] : collections_)
    all.push_back(entry.collection);
  return all;
}

uint64_t Catalog::additions() const {
  const MutexLock lock(mutex_);
  return additions_;
}

void Catalog::Reconcile(std::string_view name, const store::Head* head,
                        uint64_t read_at) {
  std::shared_ptr<Collection> former;  // Freed without the lock.
  const MutexLock lock(mutex_);
  if (const auto found = collections_.find(name); found != collections_.end()) {
    Collection& known = *found->second.collection;
    if (head != nullptr && known.schema().uid == head->uid) {
      const auto view = known.live.Pin();
      if (view && view->head.stamp == head->stamp && known.live.problem().ok())
        return;
      known.behind = true;
      return runtime_.work_due.Raise();
    }
    if (found->second.added_at > read_at) return;
    known.live.Abandon();
    former = std::move(found->second.collection);
    collections_.erase(found);
  }
  if (head == nullptr) return;
  collections_.emplace(
      name, Entry{std::make_shared<Collection>(runtime_, *head), ++additions_});
  runtime_.work_due.Raise();
}

absl::Status Catalog::Reread(std::string_view name) {
  const uint64_t read_at = additions();
  const absl::StatusOr<store::Head> head =
      runtime_.store.Get(store::FindCollection, name);
  if (!absl::IsNotFound(head.status())) RETURN_IF_ERROR(head.status());
  Reconcile(name, head.ok() ? &*head : nullptr, read_at);
  return absl::OkStatus();
}

absl::Status Catalog::Refresh() {
  const uint64_t read_at = additions();
  ASSIGN_OR_RETURN(const std::vector<store::Head> heads,
                   runtime_.store.Get(store::ListCollections, "",
                                      std::numeric_limits<int64_t>::max()));
  absl::flat_hash_set<std::string_view> names;
  for (const store::Head& head : heads) {
    names.insert(head.name);
    Reconcile(head.name, &head, read_at);
  }
  for (const auto& collection : All()) {
    const std::string& name = collection->schema().name;
    if (!names.contains(name)) Reconcile(name, nullptr, read_at);
  }
  return aliases_.Refresh();
}

absl::Status Catalog::CatchUp(Collection& collection) {
  // After a failure, the next Refresh has it tried again.
  collection.behind = false;
  absl::Status synced = collection.live.Sync();
  return absl::IsNotFound(synced) ? Reread(collection.schema().name) : synced;
}

}  // namespace nearbound
