#include "server/trials/token.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "base/hash.h"
#include "index/rows/bytes.h"

namespace nearbound {
namespace {

constexpr uint32_t kCreditBits = 0xFF;

uint64_t NameOfTrial(const store::Head& head) {
  return StableHash(AsBytes<int64_t>({&head.running_trial, 1}), head.uid);
}

uint32_t HashOf(std::string_view id, int64_t nonce) {
  return static_cast<uint32_t>(StableHash(id, nonce)) & ~kCreditBits;
}

}  // namespace

std::string TrialToken::Write(const store::Head& head, uint64_t random,
                              std::span<const Drafted> results) {
  const Header header = {NameOfTrial(head), static_cast<int64_t>(random | 1)};
  std::string bytes;
  Append(header, bytes);
  for (const auto& [id, credit] : results) {
    if (credit != 0)
      Append(HashOf(id, header.nonce) | static_cast<uint8_t>(credit), bytes);
  }
  AppendChecksum(bytes);
  return absl::WebSafeBase64Escape(bytes);
}

std::optional<TrialToken> TrialToken::Read(const std::string& text) {
  constexpr size_t kLongest = 1024;
  std::string decoded;
  if (text.size() > kLongest || !absl::WebSafeBase64Unescape(text, &decoded))
    return std::nullopt;
  TrialToken token;
  std::string_view bytes = decoded;
  if (!TakeChecksum(bytes) || !Take(bytes, std::span(&token.header_, 1)) ||
      token.header_.nonce == 0)
    return std::nullopt;
  for (uint32_t result = 0; Take(bytes, std::span(&result, 1));)
    token.results_.push_back(result);
  return token;
}

bool TrialToken::IsOfRunningTrial(const store::Head& head) const {
  return head.running_trial != 0 && header_.trial == NameOfTrial(head);
}

int TrialToken::Credit(const v1::Feedback& feedback) const {
  int credit = 0;
  for (const uint32_t result : results_) {
    if (std::ranges::any_of(feedback.clicked(), [&](const std::string& id) {
          return HashOf(id, header_.nonce) == (result & ~kCreditBits);
        })) {
      credit += static_cast<int8_t>(result & kCreditBits);
    }
  }
  return credit;
}

}  // namespace nearbound
