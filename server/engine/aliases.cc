#include "server/engine/aliases.h"

#include <limits>

#include "base/status.h"

namespace nearbound {

std::shared_ptr<const store::Alias> Aliases::Find(std::string_view name) const {
  const MutexLock lock(mutex_);
  const auto found = aliases_.find(name);
  return found == aliases_.end() ? nullptr : found->second;
}

absl::StatusOr<std::shared_ptr<const store::Alias>> Aliases::Read(
    std::string_view name) {
  ASSIGN_OR_RETURN(const auto stored, store_.Get(store::FindAlias, name));
  auto known = Find(name);
  if (known ? stored == *known : !stored) return known;
  RETURN_IF_ERROR(Refresh());
  return Find(name);
}

absl::Status Aliases::Refresh() {
  uint64_t read = 0;
  {
    const MutexLock lock(mutex_);
    read = ++reads_begun_;
  }
  ASSIGN_OR_RETURN(
      const std::vector<store::Alias> stored,
      store_.Get(store::ListAliases, "", std::numeric_limits<int64_t>::max()));
  std::map<std::string, std::shared_ptr<const store::Alias>, std::less<>> copy;
  for (const store::Alias& alias : stored)
    copy.emplace(alias.name, std::make_shared<store::Alias>(alias));
  const MutexLock lock(mutex_);
  if (read < read_in_use_) return absl::OkStatus();
  read_in_use_ = read;
  aliases_.swap(copy);
  return absl::OkStatus();
}

}  // namespace nearbound
