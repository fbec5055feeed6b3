#include "server/jobs/keywords.h"

#include <algorithm>
#include <memory>

namespace nearbound {

absl::Status KeywordLoader::AddItem(std::string_view text) {
  // A term is listed, sorted with its row, and posted.
  constexpr size_t kBytesPerTerm = 64;
  const size_t terms = items_.emplace_back(TermsOf(text, language_)).size();
  return memory_.Grow((terms + 1) * kBytesPerTerm,
                      MemoryBudget::Purpose::kBackground,
                      "learning from the collection's texts");
}

void KeywordLoader::Finish(const Snapshot& snapshot,
                           std::span<const std::string> query_texts,
                           Examples& examples) && {
  const auto postings = std::make_shared<const Postings>(items_);
  examples.keywords.assign(examples.size(), nullptr);
  for (size_t row = examples.item_count;
       const std::string& text : query_texts) {
    Examples::Keywords& keywords = examples.keywords[row++];
    if (text.empty()) continue;
    keywords = [postings, query = snapshot.WeighKeywords(text)](
                   std::span<float> matches) {
      std::ranges::fill(matches, 0);
      const auto keep = [&](Row item, float match) {
        matches[item] = match;
        return 0.0F;
      };
      KeywordScorer(*postings, query)
          .Scan(0, [](Row) { return true; }, keep, {})
          .IgnoreError();
    };
  }
}

}  // namespace nearbound
