#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/engine/aliases.h"
#include "server/engine/collection.h"
#include "server/engine/runtime.h"
#include "server/engine/token.h"

namespace nearbound {

// What a client has seen already, and so must see again.
struct Tokens {
  Token writes;
  Token model;
};

struct Pinned {
  std::shared_ptr<Collection> collection;
  std::shared_ptr<const View> view;
};

// The collections that this server holds in memory. Thread-safe.
class Catalog {
 public:
  explicit Catalog(Runtime& runtime);
  ~Catalog();

  Aliases& aliases() { return aliases_; }

  // Whether memory has a collection of that name, with `least_uid` or above.
  bool Has(std::string_view name, int64_t least_uid) const;

  // From memory alone: nothing if that does not satisfy `tokens`.
  std::optional<Pinned> TryPin(std::string_view name,
                               const Tokens& tokens) const;

  // The same, catching up with the store where needed.
  absl::StatusOr<Pinned> Pin(std::string_view name, const Tokens& tokens);

  // The copy of the very collection that `schema` describes, loaded or not.
  absl::StatusOr<std::shared_ptr<Collection>> Open(const store::Schema& schema);

  // Makes a write that was just committed visible on this server.
  absl::Status Apply(const store::Head& written);

  std::vector<std::shared_ptr<Collection>> All() const;

  // Adds and drops collections and aliases to match the store, and has the
  // Scheduler catch up those that are behind.
  absl::Status Refresh();

  // The same for one that another server may have written.
  absl::Status Reread(std::string_view name);

  // Brings the collection up to date, or drops it if it was deleted.
  absl::Status CatchUp(Collection& collection);

 private:
  struct Entry {
    std::shared_ptr<Collection> collection;
    uint64_t added_at;  // The value of additions_.
  };

  std::shared_ptr<Collection> Find(std::string_view name) const;
  uint64_t additions() const;

  // Takes in what the store had for `name`: `head`, or nothing if that is null.
  // An entry that was added after `read_at` is newer than that, and stays.
  void Reconcile(std::string_view name, const store::Head* head,
                 uint64_t read_at);

  Runtime& runtime_;
  Aliases aliases_{runtime_.store};
  mutable Mutex mutex_;
  std::map<std::string, Entry, std::less<>> collections_
      ABSL_GUARDED_BY(mutex_);
  uint64_t additions_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace nearbound
