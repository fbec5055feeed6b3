#include "bench/index/peer.h"

#include <linux/mman.h>
#include <sys/mman.h>

#include <fstream>

#include "absl/strings/str_replace.h"
#include "base/hash.h"
#include "base/status.h"
#include "bench/index/workload.h"
#include "bench/support/timing.h"

namespace nearbound {

BuiltPeer BuildPeer(const std::string& name, const Matrix& vectors, bool dot,
                    const std::filesystem::path& cache) {
  BuiltPeer built{name};
  const std::string settings = name.substr(name.find(':') + 1);
  if (name.starts_with("hnswlib:")) {
    built.peer = MakeHnswlib(vectors.columns, std::stoi(settings), dot);
  } else if (name.starts_with("faiss:")) {
    built.peer = MakeFaiss(vectors.columns,
                           absl::StrReplaceAll(settings, {{"+", ","}}), dot);
  } else {
    Check(InvalidArgument("unknown peer %s; use hnswlib:M or faiss:FACTORY",
                          name));
  }
  const std::string path =
      cache / absl::StrFormat("%s-%x", name,
                              StableHash(AsBytes<float>(vectors.values), dot));
  if (!cache.empty() &&
      std::ifstream(path + ".seconds") >> built.build_seconds) {
    built.peer->Load(path);
  } else {
    built.build_seconds = SecondsOf([&] { built.peer->Build(vectors); });
    if (!cache.empty()) {
      built.peer->Save(path);
      std::ofstream(path + ".seconds") << built.build_seconds;
    }
  }
  built.peer->UseHugePages();
  return built;
}

void CollapseToHugePages(const void* start, size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  void* aligned = const_cast<void*>(start);
  if (std::align(kHugePage, kHugePage, aligned, bytes) == nullptr) return;
  if (madvise(aligned, bytes / kHugePage * kHugePage, MADV_COLLAPSE) != 0) {
    Check(absl::ErrnoToStatus(errno, "cannot give a peer huge pages"));
  }
}

}  // namespace nearbound
