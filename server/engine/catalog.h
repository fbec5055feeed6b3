#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  explicit Catalog(Runtime& runtime) : runtime_(runtime) {}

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

  // Adds and drops collections to match the store, and returns their heads.
  absl::StatusOr<std::vector<store::Head>> Refresh();

  // Refreshes, and brings every collection up to date. A collection that cannot
  // be loaded holds up no other, and is an error only if trying again may help.
  absl::Status Follow();

 private:
  using ByName =
      std::map<std::string, std::shared_ptr<Collection>, std::less<>>;

  std::shared_ptr<Collection> Find(std::string_view name) const;

  Runtime& runtime_;
  std::mutex refresh_mutex_;  // So that an older list never undoes a newer one.
  mutable std::mutex mutex_;
  ByName collections_;
};

}  // namespace nearbound
