// Files of pairs and triplets.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cli/files/records.h"
#include "cli/files/source.h"
#include "nearbound/v1/judgements.pb.h"

namespace nearbound {

// Streams the judgements in a file. Its columns are a, b and similar, or else
// anchor, nearer and farther; a point that is not stored goes in a_vector and
// so on. The columns source and model_version are kept if present.
class JudgementFile {
 public:
  // Without `labelled`, pairs need no label and any that they have is ignored.
  static absl::StatusOr<JudgementFile> Open(const std::string& path,
                                            const std::string& encoding,
                                            bool labelled = true);

  // Replaces `judgement` with the next; false after the last. Pairs with a
  // blank label are skipped.
  absl::StatusOr<bool> Next(v1::Judgement& judgement);

  absl::Status Rewind();

  // Names the row last read.
  std::string Place() const { return records_->Place(); }

  // Pairs skipped since the start of the file.
  int64_t blank_count() const { return blank_count_; }

 private:
  JudgementFile() = default;

  std::unique_ptr<Source> source_;
  std::unique_ptr<RecordReader> records_;
  bool labelled_ = true;
  int64_t blank_count_ = 0;
};

// The whole of a file that holds pairs alone.
absl::StatusOr<std::vector<v1::Pair>> ReadAllPairs(const std::string& path,
                                                   const std::string& encoding,
                                                   bool labelled);

// The two or three points of a judgement.
std::vector<const v1::Point*> PointsOf(const v1::Judgement& judgement);

// An id as a file of suggested pairs holds it. That file is meant for a
// spreadsheet, which would turn 007 into 7 unless an apostrophe came first.
std::string SuggestedIdCell(const std::string& id);

}  // namespace nearbound
