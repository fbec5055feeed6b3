// The built-in embedder, which needs no model: texts are near if they share
// runs of letters.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace nearbound::embed {

inline constexpr char kLetters[] = "letters";
inline constexpr size_t kLettersDimension = 1024;

// Hashes each word's runs of 3 to 5 characters into signed buckets (Weinberger
// et al., 2009). The result has length 1. Stored vectors depend on it, so it
// must never change.
std::vector<float> EmbedLetters(std::string_view text);

}  // namespace nearbound::embed
