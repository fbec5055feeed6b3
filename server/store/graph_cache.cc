#include "server/store/graph_cache.h"

#include <sys/stat.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "base/mutex.h"
#include "base/status.h"

namespace nearbound::store {
namespace {

class FolderCache final : public GraphCache {
 public:
  explicit FolderCache(std::filesystem::path folder)
      : folder_(std::move(folder)) {}

  absl::StatusOr<std::string> Load(GraphKey key) override {
    std::ifstream file(PathOf(key), std::ios::binary | std::ios::ate);
    if (!file) return std::string();
    std::string graph(file.tellg(), '\0');
    if (!file.seekg(0).read(graph.data(), std::ssize(graph))) {
      return Failure("read", PathOf(key));
    }
    return graph;
  }

  absl::Status Save(GraphKey key, std::string_view graph) override {
    const MutexLock lock(saving_);
    std::error_code error;
    std::filesystem::create_directory(folder_, error);
    // One name for every unfinished file, so that crashes do not pile them up.
    const std::filesystem::path partial = folder_ / "partial";
    std::ofstream file(partial, std::ios::binary);
    file.write(graph.data(), std::ssize(graph));
    file.close();
    if (file && std::rename(partial.c_str(), PathOf(key).c_str()) == 0) {
      return absl::OkStatus();
    }
    absl::Status failure = Failure("write", PathOf(key));
    std::filesystem::remove(partial, error);
    return failure;
  }

  absl::Status Remove(GraphKey key) override {
    if (std::remove(PathOf(key).c_str()) == 0) return absl::OkStatus();
    return Failure("remove", PathOf(key));
  }

  absl::StatusOr<std::vector<SavedGraph>> List() override {
    std::vector<SavedGraph> graphs;
    std::error_code absent;
    for (const auto& entry :
         std::filesystem::directory_iterator(folder_, absent)) {
      uint64_t uid = 0;
      uint64_t hash = 0;
      struct stat status = {};
      if (std::sscanf(entry.path().filename().c_str(), "%" SCNx64 "-%" SCNx64,
                      &uid, &hash) == 2 &&
          stat(entry.path().c_str(), &status) == 0) {
        graphs.push_back(
            {{static_cast<int64_t>(uid), static_cast<int64_t>(hash)},
             status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000});
      }
    }
    return graphs;
  }

 private:
  std::filesystem::path PathOf(GraphKey key) const {
    return folder_ /
           absl::StrFormat("%016x-%016x.graph", key.uid, key.model_hash);
  }

  static absl::Status Failure(const char* verb,
                              const std::filesystem::path& path) {
    return Error(absl::StatusCode::kUnavailable, "cannot %s \"%s\": %s", verb,
                 path.string(), std::strerror(errno));
  }

  const std::filesystem::path folder_;
  Mutex saving_;
};

class StoreCache final : public GraphCache {
 public:
  explicit StoreCache(Store& store) : store_(store) {}

  absl::StatusOr<std::string> Load(GraphKey key) override {
    std::string graph;
    RETURN_IF_ERROR(store_.Read([&](Connection& db) {
      return db.Query(
          "SELECT data FROM graphs WHERE uid = $1 AND model_hash = $2 "
          "ORDER BY part",
          {key.uid, key.model_hash}, [&](const Row& row) {
            graph += row.Bytes(0);
            return true;
          });
    }));
    return graph;
  }

  absl::Status Save(GraphKey key, std::string_view graph) override {
    constexpr size_t kPartBytes = 4 << 20;
    return store_.Write([&](Connection& db) -> absl::Status {
      ASSIGN_OR_RETURN(const int64_t now, db.Now());
      // Replicas that save at once queue on part 0, and the last one wins.
      int64_t part = 0;
      for (; part * kPartBytes < graph.size(); ++part) {
        RETURN_IF_ERROR(db.Execute(
            "INSERT INTO graphs VALUES ($1, $2, $3, $4, $5) ON CONFLICT (uid, "
            "model_hash, part) DO UPDATE SET create_time = $4, data = $5",
            {key.uid, key.model_hash, part, now,
             graph.substr(part * kPartBytes, kPartBytes)}));
      }
      return db.Execute(
          "DELETE FROM graphs WHERE uid = $1 AND model_hash = $2 AND part >= "
          "$3",
          {key.uid, key.model_hash, part});
    });
  }

  absl::Status Remove(GraphKey key) override { return Save(key, ""); }

  absl::StatusOr<std::vector<SavedGraph>> List() override {
    std::vector<SavedGraph> graphs;
    RETURN_IF_ERROR(store_.Read([&](Connection& db) {
      return db.Query(
          "SELECT uid, model_hash, create_time FROM graphs WHERE part = 0", {},
          [&](const Row& row) {
            graphs.push_back({{row.Int(0), row.Int(1)}, row.Int(2)});
            return true;
          });
    }));
    return graphs;
  }

 private:
  Store& store_;
};

}  // namespace

std::unique_ptr<GraphCache> GraphCache::InFolder(std::filesystem::path folder) {
  return std::make_unique<FolderCache>(std::move(folder));
}

std::unique_ptr<GraphCache> GraphCache::InStore(Store& store) {
  return std::make_unique<StoreCache>(store);
}

}  // namespace nearbound::store
