// Files of searches and their clicks.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "cli/files/source.h"
#include "cli/files/table_reader.h"
#include "nearbound/v1/collections.pb.h"
#include "nearbound/v1/feedback.pb.h"

namespace nearbound {

// Streams JSON rows with the members `id`, `vector` or `text`, `shown` and
// `clicked`, and perhaps `model_version` and `trial_token`. Others are ignored.
class FeedbackFile {
 public:
  // Reads the file through once, and fails at the first row that `collection`
  // would refuse. Only a server can check a trial_token.
  static absl::StatusOr<FeedbackFile> Open(const std::string& path,
                                           const std::string& encoding,
                                           v1::Collection collection);

  // Replaces `feedback` with the next; false after the last. Searches that
  // showed nothing are skipped.
  absl::StatusOr<bool> Next(v1::Feedback& feedback);

  size_t dimension() const { return collection_.dimension(); }

  // Names the row last read.
  std::string Place() const { return table_->Place(); }

  // How many searches Next gives in all, and how many it has skipped so far.
  int64_t size() const { return size_; }
  int64_t skipped_count() const { return skipped_count_; }

 private:
  // -1 stands for a member that no row has had yet.
  struct Columns {
    int id = -1;
    int vector = -1;
    int text = -1;
    int shown = -1;
    int clicked = -1;
    int model_version = -1;
    int trial_token = -1;
  };

  FeedbackFile() = default;

  absl::Status CheckAll();
  void FindColumns();
  Cell CellAt(int column) const { return table_->row().At(column); }
  absl::Status Read(v1::Feedback& feedback) const;
  absl::Status ReadQuery(v1::Point& query) const;

  v1::Collection collection_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<TableReader> table_;
  Columns columns_;
  size_t known_names_ = 0;  // Of the table, when `columns_` was found.
  int64_t size_ = 0;
  int64_t skipped_count_ = 0;
};

}  // namespace nearbound
