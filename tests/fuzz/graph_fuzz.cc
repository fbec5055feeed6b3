// Reads the input as edits to a sound saved graph, renews the checksum, and
// searches with whatever the index accepts.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>

#include "base/hash.h"
#include "index/index.h"

namespace nearbound {
namespace {

constexpr size_t kDimension = 8;
constexpr size_t kItems = 1000;

std::unique_ptr<Index> Loaded() {
  static const Changes changes = [] {
    Changes all;
    for (size_t i = 0; i < kItems; ++i) all.ids.push_back(std::to_string(i));
    for (size_t i = 0; i < kItems * kDimension; ++i)
      all.vectors.push_back(std::sin(i * i));
    return all;
  }();
  auto index = std::make_unique<Index>(
      Model::Untrained(kDimension, BaseMetric::kEuclidean));
  if (!index->Apply(changes, {}).ok()) std::abort();
  return index;
}

std::string SoundBody() {
  const std::unique_ptr<Index> index = Loaded();
  if (!index->Maintain({}).ok()) std::abort();
  const std::string saved = index->Pin()->SaveGraph(0);
  return saved.substr(0, saved.size() - sizeof(uint64_t));
}

// An edit is three bytes of position and one of value. A fifth of the positions
// fall in the header, and two bytes left over cut the body short.
std::string Edited(std::span<const uint8_t> edits) {
  static const std::string sound = SoundBody();
  std::string body = sound;
  for (; edits.size() >= 4; edits = edits.subspan(4)) {
    const size_t position = edits[0] | edits[1] << 8 | edits[2] << 16;
    body[edits[2] < 51 ? edits[0] : position % body.size()] =
        static_cast<char>(edits[3]);
  }
  if (edits.size() == 2)
    body.resize(body.size() * (edits[0] | edits[1] << 8) >> 16);
  const uint64_t checksum = StableHash(body);
  return body.append(AsBytes<uint64_t>({&checksum, 1}));
}

void Try(std::span<const uint8_t> edits) {
  const std::unique_ptr<Index> index = Loaded();
  const absl::Status status = index->AdoptGraph(Edited(edits), {});
  if (!status.ok() && !absl::IsInvalidArgument(status)) std::abort();
  const std::shared_ptr<const Snapshot> snapshot = index->Pin();
  const Query query{snapshot->Find("7")};
  if (snapshot->stats().items != kItems ||
      snapshot->Search({&query, 1}, {}, {}).value()[0].size() != 10 ||
      snapshot->Search({&query, 1}, {.exact = true}, {}).value()[0][0].id !=
          "7" ||
      !snapshot->Search({&query, 1}, {.effort = 8}, {}).ok()) {
    std::abort();
  }
}

}  // namespace
}  // namespace nearbound

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  nearbound::Try({data, size});
  return 0;
}
