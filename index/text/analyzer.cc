#include "index/text/analyzer.h"

#include <libstemmer.h>
#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <map>
#include <memory>
#include <new>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/hash.h"
#include "base/status.h"

namespace nearbound {
namespace {

void ThrowIfFailed(UErrorCode code) {
  if (U_FAILURE(code)) throw std::runtime_error(u_errorName(code));
}

// Of Latin, Greek and Cyrillic. The marks of other scripts make other letters.
bool IsAccent(char16_t unit) { return unit >= 0x300 && unit <= 0x36F; }

// Unicode keeps l'eau, file.txt and max_size whole, but people search for their
// parts. A point between digits stays.
void SplitCompounds(std::string& text) {
  for (size_t i = 0; i < text.size(); ++i) {
    const bool in_number = text[i] == '.' && i > 0 &&
                           absl::ascii_isdigit(text[i - 1]) &&
                           absl::ascii_isdigit(text[i + 1]);
    if (!in_number && std::string_view("'.:_").find(text[i]) != text.npos)
      text[i] = ' ';
  }
}

// The letters and digits of a code that has both and is written in parts.
std::string JoinedCode(std::string_view word) {
  if (std::ranges::none_of(word, absl::ascii_isdigit) ||
      std::ranges::none_of(word, absl::ascii_isalpha)) {
    return "";
  }
  std::string joined;
  bool parted = false;
  for (size_t i = 0; i < word.size(); ++i) {
    if (!absl::ascii_isascii(word[i])) return "";
    if (!absl::ascii_isalnum(word[i])) continue;
    parted |= !joined.empty() && !absl::ascii_isalnum(word[i - 1]);
    joined += word[i];
  }
  return parted ? joined : "";
}

class Analyzer {
 public:
  explicit Analyzer(const std::string& language)
      : stemmer_(sb_stemmer_new(language.c_str(), nullptr), sb_stemmer_delete) {
    UErrorCode code = U_ZERO_ERROR;
    words_.reset(
        icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), code));
    ThrowIfFailed(code);
  }

  std::vector<Term> Terms(std::string_view text) {
    std::string folded = FoldText(text);
    std::vector<Term> codes;
    for (const absl::string_view word :
         absl::StrSplit(folded, absl::ByAnyChar(" \t\r\n"))) {
      const std::string joined = JoinedCode({word.data(), word.size()});
      if (!joined.empty()) codes.push_back(TermOf(joined));
    }
    SplitCompounds(folded);

    UErrorCode code = U_ZERO_ERROR;
    const icu::LocalUTextPointer view(
        utext_openUTF8(nullptr, folded.data(), std::ssize(folded), &code));
    words_->setText(view.getAlias(), code);
    ThrowIfFailed(code);
    std::vector<Term> terms;
    for (int32_t begin = 0, end = words_->next();
         end != icu::BreakIterator::DONE;
         begin = std::exchange(end, words_->next())) {
      if (words_->getRuleStatus() >= UBRK_WORD_NONE_LIMIT)
        terms.push_back(
            TermOf(std::string_view(folded).substr(begin, end - begin)));
    }
    terms.insert(terms.end(), codes.begin(), codes.end());
    return terms;
  }

 private:
  Term TermOf(std::string_view word) {
    if (stemmer_ == nullptr) return StableHash(word);
    const sb_symbol* const stem = sb_stemmer_stem(
        stemmer_.get(), reinterpret_cast<const sb_symbol*>(word.data()),
        static_cast<int>(word.size()));
    if (stem == nullptr) throw std::bad_alloc();
    return StableHash({reinterpret_cast<const char*>(stem),
                       static_cast<size_t>(sb_stemmer_length(stemmer_.get()))});
  }

  std::unique_ptr<icu::BreakIterator> words_;
  std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer_;  // May be null.
};

}  // namespace

absl::Status CheckLanguage(const std::string& language) {
  std::vector<std::string> known = {kNoLanguage};
  for (const char** name = sb_stemmer_list(); *name != nullptr; ++name)
    known.emplace_back(*name);
  if (std::ranges::count(known, language) > 0) return absl::OkStatus();
  return InvalidArgument("the language \"%.60s\" is not one of %s", language,
                         absl::StrJoin(known, ", "));
}

std::string FoldText(std::string_view text) {
  constexpr char16_t kCurlyApostrophe = 0x2019;
  UErrorCode code = U_ZERO_ERROR;
  const auto* const fold =
      icu::Normalizer2::getInstance(nullptr, "nfkc_cf", UNORM2_DECOMPOSE, code);
  const auto* const compose = icu::Normalizer2::getNFCInstance(code);
  ThrowIfFailed(code);
  const icu::UnicodeString parts =
      fold->normalize(icu::UnicodeString::fromUTF8(text), code);
  icu::UnicodeString plain;
  for (int32_t i = 0; i < parts.length(); ++i) {
    if (!IsAccent(parts[i]))
      plain += parts[i] == kCurlyApostrophe ? u'\'' : parts[i];
  }
  std::string folded;
  compose->normalize(plain, code).toUTF8String(folded);
  ThrowIfFailed(code);
  return folded;
}

std::vector<Term> TermsOf(std::string_view text, const std::string& language) {
  // Making one takes far longer than a query.
  thread_local std::map<std::string, Analyzer> analyzers;
  return analyzers.try_emplace(language, language).first->second.Terms(text);
}

}  // namespace nearbound
