#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/mutex.h"
#include "server/store/aliases.h"
#include "server/store/store.h"

namespace nearbound {

// This server's copy of the aliases. Thread-safe.
class Aliases {
 public:
  explicit Aliases(store::Store& store) : store_(store) {}

  // Each is null if there is no such alias: by the copy, and by the store.
  std::shared_ptr<const store::Alias> Find(std::string_view name) const;
  absl::StatusOr<std::shared_ptr<const store::Alias>> Read(
      std::string_view name);

  // Afterwards the copy has all that was committed before.
  absl::Status Refresh();

 private:
  store::Store& store_;
  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<const store::Alias>, std::less<>>
      aliases_ ABSL_GUARDED_BY(mutex_);
  // So that a slow read never replaces one that began later.
  uint64_t reads_begun_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t read_in_use_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace nearbound
