#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "index/snapshot.h"
#include "training/examples.h"

namespace nearbound {

// Gathers the items' texts as they are loaded, and lets the learner match
// queries against them as a search of the collection would.
class KeywordLoader {
 public:
  KeywordLoader(std::string language, MemoryBudget::Reservation& memory)
      : language_(std::move(language)), memory_(memory) {}

  // In the order of their rows.
  absl::Status AddItem(std::string_view text);

  // `query_texts` are those of the rows after the items, and may be empty.
  void Finish(const Snapshot& snapshot,
              std::span<const std::string> query_texts, Examples& examples) &&;

 private:
  const std::string language_;
  MemoryBudget::Reservation& memory_;
  std::vector<std::vector<Term>> items_;
};

}  // namespace nearbound
