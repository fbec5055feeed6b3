// Files of pairs and triplets.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "cli/files/source.h"
#include "cli/files/table_reader.h"
#include "nearbound/v1/collections.pb.h"
#include "nearbound/v1/judgements.pb.h"

namespace nearbound {

struct JudgementFileOptions {
  std::string path;
  std::string encoding;

  // If false, pairs need no label and any that they have is ignored.
  bool labelled = true;

  // Names, or positions from 1, of the columns for a, b and similar, or with
  // `triplets` for anchor, nearer and farther.
  std::vector<std::string> columns;
  bool triplets = false;

  // The least grade that means similar.
  std::optional<double> threshold;

  // Optional: a file of vectors, which the ids of a or anchor then refer to.
  std::string query_path;

  // The judge of the rows that name none.
  std::string judge;
};

// Streams the judgements in a file. Its columns are a, b and similar, or else
// anchor, nearer and farther; a point that is not stored goes in a_vector or
// a_text, and so on. The columns source, model_version and judge are kept if
// present.
class JudgementFile {
 public:
  // `collection` matters only with a file of queries.
  static absl::StatusOr<JudgementFile> Open(
      JudgementFileOptions options, const v1::Collection& collection = {});

  // Replaces `judgement` with the next; false after the last. Pairs with a
  // blank label are skipped.
  absl::StatusOr<bool> Next(v1::Judgement& judgement);

  absl::Status Rewind();

  // Names the row last read.
  std::string Place() const { return table_->Place(); }

  // Pairs skipped since the start of the file.
  int64_t blank_count() const { return blank_count_; }

  // Whether it has the columns that `pairs list` or `triplets list` prints.
  bool IsListing() const;

 private:
  // Here and in Columns, -1 stands for a column that the file lacks.
  struct PointColumns {
    const char* name = "";
    int id = -1;
    int vector = -1;
    int text = -1;
  };

  struct Columns {
    PointColumns a, b, anchor, nearer, farther;
    int label = -1;
    int source = -1;
    int model_version = -1;
    int judge = -1;
    int distance = -1;
  };

  JudgementFile() = default;

  absl::Status ReadQueries(const v1::Collection& collection);
  absl::Status FindColumns();
  absl::Status TakeGivenColumns();
  absl::Status RefuseNumberedQueries() const;
  Cell CellAt(int column) const { return table_->row().At(column); }
  absl::Status Read(v1::Judgement& judgement) const;
  absl::Status ReadPoint(const PointColumns& columns, v1::Point& point) const;
  absl::Status ReadQuery(const PointColumns& columns, v1::Point& point) const;
  absl::Status ReadLabel(v1::Pair& pair) const;
  absl::Status ReadProvenance(v1::Judgement& judgement) const;

  JudgementFileOptions options_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<TableReader> table_;
  Columns columns_;
  size_t known_names_ = 0;  // Of the table, when `columns_` was found.
  absl::flat_hash_map<std::string, v1::Point> queries_;
  int64_t blank_count_ = 0;
};

// The whole of a file that holds pairs alone.
absl::StatusOr<std::vector<v1::Pair>> ReadAllPairs(
    const JudgementFileOptions& options, const v1::Collection& collection = {});

// The two or three points of a judgement.
std::vector<const v1::Point*> PointsOf(const v1::Judgement& judgement);

absl::Status CheckJudge(std::string_view name);

// Without the spaces around it, which would make it another query.
absl::StatusOr<std::string> QueryText(const Cell& cell);

// An id as a file of suggested pairs holds it. That file is meant for a
// spreadsheet, which would turn 007 into 7 unless an apostrophe came first.
std::string SuggestedIdCell(const std::string& id);

}  // namespace nearbound
