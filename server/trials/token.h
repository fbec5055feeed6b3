#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "nearbound/v1/feedback.pb.h"
#include "server/store/collections.h"
#include "training/feedback/disagreement.h"

namespace nearbound {

// What an interleaved result takes to its feedback, so that no server has to
// remember the search.
class TrialToken {
 public:
  // For the trial that `head` has running.
  static std::string Write(const store::Head& head, uint64_t random,
                           std::span<const Drafted> results);

  // Nothing if no server wrote `text`.
  static std::optional<TrialToken> Read(const std::string& text);

  // Never 0, and different for each search.
  int64_t nonce() const { return header_.nonce; }
  bool IsOfRunningTrial(const store::Head& head) const;

  // Above 0 if the clicks favour the candidate, and below 0 the live model.
  int Credit(const v1::Feedback& feedback) const;

 private:
  struct Header {
    uint64_t trial;
    int64_t nonce;
  };

  Header header_{};
  std::vector<uint32_t> results_;  // 24 bits of an id's hash, and its credit.
};

}  // namespace nearbound
