#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/store/store.h"

namespace nearbound::store {

// A model's graphs have consecutive keys, from the one with its hash on.
struct GraphKey {
  static constexpr size_t kMostPerModel = 1024;

  GraphKey Nth(size_t graph) const {
    return {uid, static_cast<int64_t>(model_hash + graph)};
  }
  bool IsOfModel(int64_t hash) const {
    return static_cast<uint64_t>(model_hash) - hash < kMostPerModel;
  }

  int64_t uid = 0;
  int64_t model_hash = 0;
};

struct SavedGraph {
  GraphKey key;
  int64_t save_time = 0;
};

// Saved graphs, which spare a server from building its own. They carry their
// own checksums and may be lost or damaged at no cost but time. Thread-safe.
class GraphCache {
 public:
  // Files, which are written without holding SQLite's one write lock.
  static std::unique_ptr<GraphCache> InFolder(std::filesystem::path folder);
  // Rows, which every replica can read. `store` must outlive the cache.
  static std::unique_ptr<GraphCache> InStore(Store& store);

  virtual ~GraphCache() = default;

  // Empty if there is none.
  virtual absl::StatusOr<std::string> Load(GraphKey key) = 0;
  virtual absl::Status Save(GraphKey key, std::string_view graph) = 0;
  virtual absl::Status Remove(GraphKey key) = 0;
  virtual absl::StatusOr<std::vector<SavedGraph>> List() = 0;
};

}  // namespace nearbound::store
