// Parses arbitrary text as a filter, and evaluates whatever is accepted.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "index/index.h"

namespace nearbound {
namespace {

constexpr size_t kItems = 3;

std::shared_ptr<const Snapshot> SmallCollection() {
  using List = std::vector<std::string>;
  const Changes changes{
      .ids = {"x", "y", "z"},
      .vectors = {0, 1, 2},
      .metadata = {
          {{"a", int64_t{1}}, {"b", std::string("s")}, {"c", List{"s"}}},
          {{"a", 0.5}, {"b", true}, {"c", List{}}},
          {}}};
  Index index(Model::Untrained(1, BaseMetric::kEuclidean));
  if (!index.Apply(changes, {}).ok()) std::abort();
  return index.Pin();
}

void Try(const std::string& text) {
  static const std::shared_ptr<const Snapshot> snapshot = SmallCollection();
  const absl::StatusOr<Filter> filter = Filter::Parse(text);
  if (!filter.ok()) return;
  const size_t matching = snapshot->Count(*filter).value();
  // No item satisfies both a condition and its negation.
  const absl::StatusOr<Filter> negation = Filter::Parse("NOT (" + text + ")");
  if (negation.ok() && matching + snapshot->Count(*negation).value() > kItems) {
    std::abort();
  }
}

}  // namespace
}  // namespace nearbound

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  nearbound::Try({data, data + size});
  return 0;
}
