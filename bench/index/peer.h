// The indexes that ours is compared with. They are Euclidean, or if `dot` go by
// the inner product.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "bench/support/matrix.h"

namespace nearbound {

class Peer {
 public:
  virtual ~Peer() = default;

  virtual void Build(const Matrix& vectors) = 0;  // On one thread.
  virtual void Save(const std::string& path) = 0;
  virtual void Load(const std::string& path) = 0;
  virtual void UseHugePages() = 0;

  // The beam width, or the number of lists to probe. False if the peer gains
  // nothing by it for this many results.
  virtual bool SetEffort(size_t effort, size_t results) = 0;

  // Writes `count` rows, padded with -1.
  virtual void Search(const float* query, size_t count, int64_t* rows) = 0;
};

std::unique_ptr<Peer> MakeHnswlib(size_t dimension, size_t m, bool dot);
std::unique_ptr<Peer> MakeFaiss(size_t dimension, const std::string& factory,
                                bool dot);
std::string FaissBuildName();

struct BuiltPeer {
  std::string name;
  std::unique_ptr<Peer> peer;
  double build_seconds = 0;  // Of CPU, as measured when it was built.
};

// `name` is hnswlib:M or faiss:FACTORY, with '+' for the factory's commas. A
// `cache` folder, if given, keeps the result for later runs.
BuiltPeer BuildPeer(const std::string& name, const Matrix& vectors, bool dot,
                    const std::filesystem::path& cache);

// Moves memory that is in use onto huge pages. Needs Linux 6.1.
void CollapseToHugePages(const void* start, size_t bytes);

// The row with the least Euclidean distance, by hnswlib's kernel.
size_t FloatScan(const Matrix& vectors, const float* query);

}  // namespace nearbound
