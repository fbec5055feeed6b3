// Grouped searches and exclusions, against a ranking of every item.

#include <map>
#include <random>
#include <set>

#include "tests/index/twin.h"

namespace nearbound {
namespace {

constexpr size_t kD = 12;
constexpr size_t kCount = 9000;

// `near` groups close items, `lot` unrelated ones, and `half` has few values.
// Some items have none of them.
Changes Grouped(size_t first, size_t count, uint32_t seed) {
  static const std::vector<float> centers = GaussianValues(kCount / 8 * kD, 1);
  Changes changes = Numbered(GaussianValues(count * kD, seed, 0.2), kD, first);
  for (size_t i = 0; i < count; ++i) {
    const int64_t near = (first + i) / 8;
    for (size_t j = 0; j < kD; ++j)
      changes.vectors[i * kD + j] += centers[near * kD + j];
    Metadata& metadata = changes.metadata.emplace_back();
    if ((first + i) % 50 == 0) continue;
    metadata = {{"near", near},
                {"lot", static_cast<int64_t>((first + i + seed) % 400)},
                {"half", int64_t{centers[near * kD] > 0}}};
  }
  return changes;
}

class GroupTest : public testing::Test {
 protected:
  // A linked segment with dead and updated rows, and a tail.
  GroupTest() {
    twin_.Apply(Grouped(0, kCount, 2));
    twin_.Settle();
    twin_.Apply(Grouped(100, 300, 3));
    for (const size_t count : {700, 30}) {
      const Changes other = Grouped(4000, count, 4);
      twin_.Apply({.updated = Grouped(count, count, 0).ids,
                   .updated_metadata = other.metadata});
    }
  }

  Results Expected(std::span<const float> query, const SearchOptions& options,
                   const Predicate& matches) const {
    const std::set excluded(options.excluded.begin(), options.excluded.end());
    std::vector<Results> groups;
    std::map<int64_t, size_t> places;
    for (const auto& result : twin_.Expected(query, {.k = kCount}, matches)) {
      if (excluded.contains(result.second)) continue;
      const Metadata& metadata = twin_.items().at(result.second).metadata;
      const auto field = std::ranges::find(metadata, options.group_by,
                                           &Metadata::value_type::first);
      size_t place = groups.size();
      if (field != metadata.end())
        place = places.try_emplace(std::get<int64_t>(field->second), place)
                    .first->second;
      if (place == groups.size()) groups.emplace_back();
      if (groups[place].size() < options.group_size)
        groups[place].push_back(result);
    }
    groups.resize(std::min(groups.size(), options.k));
    Results all;
    for (const Results& group : groups)
      all.insert(all.end(), group.begin(), group.end());
    return all;
  }

  Twin twin_{Euclidean(kD)};
};

TEST_F(GroupTest, EveryCombinationAgreesWithAFullRanking) {
  const char* const fields[] = {"", "near", "lot", "half", "unknown"};
  std::mt19937 random(1);
  size_t found = 0;
  size_t wanted = 0;
  for (int trial = 0; trial < 150; ++trial) {
    const std::vector<float> query = GaussianValues(kD, random());
    SearchOptions options{.k = 1 + random() % (trial % 10 == 0 ? 300 : 12),
                          .group_by = fields[trial % 5],
                          .group_size = 1 + random() % 3};
    const int64_t bound = random() % 2 == 0 ? 3 : 250;
    Predicate matches;
    if (random() % 2 == 0) {
      options.filter = ParseOrDie("lot < " + std::to_string(bound));
      matches = [&](const Metadata& metadata) {
        return !metadata.empty() &&
               std::get<int64_t>(metadata[1].second) < bound;
      };
    }
    const Results nearest =
        twin_.Expected(query, {.k = 1 + random() % 100}, matches);
    std::vector<std::string_view> excluded;
    for (const auto& [distance, id] : nearest) excluded.push_back(id);
    if (random() % 2 == 0) options.excluded = excluded;

    const Results expected = Expected(query, options, matches);
    const Results walked = twin_.Search(query, options);
    for (const auto& result : expected)
      found += std::ranges::count(walked, result);
    wanted += expected.size();
    if (options.group_size == 1) {
      EXPECT_EQ(walked.size(), expected.size()) << trial;
    }
    options.exact = true;
    ASSERT_EQ(twin_.Search(query, options), expected) << trial;
  }
  EXPECT_GE(found, 0.98 * wanted);
}

}  // namespace
}  // namespace nearbound
