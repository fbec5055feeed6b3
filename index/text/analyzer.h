// Turns text into the terms that keyword search matches.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace nearbound {

// The hash of a word's stem.
using Term = uint64_t;

// The language of a text whose words are not stemmed.
inline constexpr char kNoLanguage[] = "none";

// InvalidArgument lists the languages that there are.
absl::Status CheckLanguage(const std::string& language);

// UTF-8 `text` without letter case, accents and variants such as ligatures.
std::string FoldText(std::string_view text);

// One for each word, in order. A code such as SB-600 also gives the term of
// SB600, as people type both. Thread-safe.
std::vector<Term> TermsOf(std::string_view text, const std::string& language);

}  // namespace nearbound
