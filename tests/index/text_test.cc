// Keyword and mixed search, against a scan of every text.

#include <cmath>
#include <map>
#include <random>
#include <set>

#include "absl/strings/str_join.h"
#include "index/index.h"
#include "tests/index/twin.h"

namespace nearbound {
namespace {

constexpr size_t kD = 4;

class TextSearchTest : public testing::Test {
 protected:
  struct Item {
    std::vector<std::string> words;
    std::vector<float> vector;
    int64_t shelf;
  };

  // A few are very common, and most are rare.
  std::vector<std::string> Words(size_t most) {
    std::vector<std::string> words(1 + random_() % most);
    for (std::string& word : words)
      word = absl::StrCat("w", random_() % (1 << random_() % 12));
    return words;
  }

  void Write(size_t first, size_t count) {
    Changes changes =
        Numbered(GaussianValues(count * kD, random_()), kD, first);
    changes.metadata.clear();
    for (size_t i = 0; i < count; ++i) {
      Item& item = items_[changes.ids[i]] = {
          Words(20),
          {&changes.vectors[i * kD], &changes.vectors[i * kD] + kD},
          static_cast<int64_t>(random_() % 50)};
      changes.metadata.push_back(
          {{"text", absl::StrJoin(item.words, " ")}, {"shelf", item.shelf}});
    }
    ASSERT_OK(index_.Apply(changes, {}));
  }

  // BM25 by id, and the sum of the query's weights.
  std::pair<std::map<std::string, double>, double> Bm25(
      const std::vector<std::string>& query) const {
    double length = 0;
    for (const auto& [id, item] : items_) length += item.words.size();
    std::map<std::string, double> scores;
    double total = 0;
    for (const std::string& word : query) {
      std::map<std::string, double> counts;
      for (const auto& [id, item] : items_) {
        if (const auto count = std::ranges::count(item.words, word); count > 0)
          counts[id] = count;
      }
      const double rarity = std::log(1 + (items_.size() - counts.size() + 0.5) /
                                             (counts.size() + 0.5));
      total += counts.empty() ? 0 : rarity;
      for (const auto& [id, count] : counts) {
        scores[id] += rarity * count /
                      (count + 1.2 * (0.25 + 0.75 * items_.at(id).words.size() *
                                                 items_.size() / length));
      }
    }
    return {scores, total};
  }

  // Of the items on the first `shelves`, best first, or group after group.
  std::vector<double> Best(const std::map<std::string, double>& scores,
                           int shelves, const SearchOptions& options) const {
    std::map<std::string, std::vector<double>> by_group;
    for (const auto& [id, score] : scores) {
      const int64_t shelf = items_.at(id).shelf;
      if (shelf < shelves)
        by_group[options.group_by.empty() ? id : absl::StrCat(shelf)].push_back(
            score);
    }
    std::vector<std::vector<double>> groups;
    for (auto& [key, group] : by_group) {
      std::ranges::sort(group, std::greater());
      group.resize(std::min(group.size(), options.group_size));
      groups.push_back(group);
    }
    std::ranges::sort(groups, std::greater());
    std::vector<double> best;
    for (size_t i = 0; i < std::min(groups.size(), options.k); ++i)
      best.insert(best.end(), groups[i].begin(), groups[i].end());
    // Groups that tie may come in either order.
    std::ranges::sort(best);
    return best;
  }

  std::vector<double> Found(const Query& query,
                            const SearchOptions& options) const {
    std::vector<double> scores;
    const auto found = index_.Pin()->Search({&query, 1}, options, {}).value();
    for (const Neighbor& neighbor : found[0]) scores.push_back(neighbor.score);
    std::ranges::sort(scores);
    return scores;
  }

  void CheckRandomSearches() {
    for (int trial = 0; trial < 16; ++trial) {
      const std::vector<std::string> words = Words(8);
      const std::string text = absl::StrJoin(words, " ");
      const std::vector<float> vector = GaussianValues(kD, random_());
      const int shelves = trial % 2 == 0 ? 50 : 3;
      const SearchOptions options = {
          .k = 1 + random_() % 30,
          .filter = Filter::Parse(absl::StrCat("shelf < ", shelves)).value(),
          .exact = true,
          .group_by = trial % 4 < 2 ? "" : "shelf"};
      SCOPED_TRACE(text);
      auto [keywords, total] = Bm25(words);
      EXPECT_THAT(Found({.text = text}, options),
                  testing::Pointwise(testing::DoubleNear(1e-4),
                                     Best(keywords, shelves, options)));
      std::map<std::string, double> mixed;
      for (const auto& [id, item] : items_) {
        mixed[id] = -model_->distance()(vector, item.vector) *
                    std::exp(keywords[id] == 0 ? 0
                                               : -kDefaultKeywordWeight *
                                                     keywords[id] / total);
      }
      SearchOptions whole = options;
      whole.group_size = options.group_by.empty() ? 1 : 3;
      const std::vector<double> expected = Best(mixed, shelves, whole);
      EXPECT_THAT(Found({vector, "", text}, whole),
                  testing::Pointwise(testing::DoubleNear(1e-4), expected));
      whole.exact = false;
      EXPECT_EQ(Found({vector, "", text}, whole).size(), expected.size());
    }
  }

  std::mt19937 random_{1};
  std::map<std::string, Item> items_;
  const std::shared_ptr<const Model> model_ = Euclidean(kD);
  Index index_{
      model_,
      {.erase_after = {}, .text_field = "text", .language = kNoLanguage}};
};

TEST_F(TextSearchTest, EqualsAScanThroughWritesAndMerges) {
  for (const size_t count : {9000, 300, 40, 1}) Write(items_.size(), count);
  CheckRandomSearches();

  Write(100, 2000);
  Changes deletion;
  for (int id = 5000; id < 6000; ++id)
    items_.erase(deletion.deleted.emplace_back(absl::StrCat(id)));
  ASSERT_OK(index_.Apply(deletion, {}));
  const Query common = {.text = "w0 w1"};
  const auto found =
      index_.Pin()->Search({&common, 1}, {.k = 10'000}, {}).value();
  EXPECT_EQ(found[0].size(), Bm25({"w0", "w1"}).first.size());

  // Dead rows count towards a word's rarity until then.
  while (index_.NeedsMaintenance(Index::Pace::kThorough))
    ASSERT_OK(index_.Maintain({}, Index::Pace::kThorough));
  CheckRandomSearches();
}

}  // namespace
}  // namespace nearbound
