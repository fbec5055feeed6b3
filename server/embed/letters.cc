#include "server/embed/letters.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/hash.h"
#include "index/text/analyzer.h"

namespace nearbound::embed {
namespace {

constexpr size_t kShortestRun = 3;
constexpr size_t kLongestRun = 5;

std::vector<uint64_t> HashRuns(std::string_view text) {
  std::vector<uint64_t> hashes;
  std::vector<size_t> starts;
  const std::string folded = FoldText(text);
  for (const absl::string_view word :
       absl::StrSplit(folded, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    const std::string padded = absl::StrCat(" ", word, " ");
    starts.clear();
    for (size_t i = 0; i <= padded.size(); ++i) {
      const bool continues_character = (padded[i] & 0xC0) == 0x80;
      if (!continues_character) starts.push_back(i);
    }
    for (size_t run = kShortestRun; run <= kLongestRun; ++run) {
      for (size_t i = 0; i + run < starts.size(); ++i) {
        hashes.push_back(
            StableHash({&padded[starts[i]], starts[i + run] - starts[i]}));
      }
    }
  }
  return hashes;
}

}  // namespace

std::vector<float> EmbedLetters(std::string_view text) {
  std::vector<uint64_t> hashes = HashRuns(text);
  std::ranges::sort(hashes);
  std::vector<float> vector(kLettersDimension);
  for (auto next = hashes.begin(); next != hashes.end();) {
    const auto first =
        std::exchange(next, std::upper_bound(next, hashes.end(), *next));
    const float weight = 1 + std::log(static_cast<float>(next - first));
    vector[*first % kLettersDimension] += *first >> 63 == 0 ? weight : -weight;
  }
  const float length = std::sqrt(
      std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F));
  // A text of invisible characters alone still needs a direction.
  if (length == 0) vector[0] = 1;
  if (length > 0) {
    for (float& value : vector) value /= length;
  }
  return vector;
}

}  // namespace nearbound::embed
