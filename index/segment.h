#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "base/memory_budget.h"
#include "base/workers.h"
#include "index/filter/columns.h"
#include "index/graph/graph.h"
#include "index/rows/ids.h"
#include "index/rows/vectors.h"
#include "index/storage/section_file.h"
#include "index/storage/segment_folder.h"
#include "index/text/postings.h"
#include "metric/model.h"

namespace nearbound {

// The least and the greatest value in each coordinate of some vectors.
struct Box {
  explicit Box(size_t dimension);

  void Include(std::span<const float> vector);
  double MeanWidth() const;

  Array<float> low;
  Array<float> high;
};

struct SegmentContents {
  Vectors vectors;
  Ids ids;
  Columns columns;
  Box box;
  Graph graph;
  Postings postings;
};

// Some rows with all that is needed to search them. Immutable.
//
// A segment of the tail is in memory. A sealed one is a mapped file, of which
// all but the vectors stays in memory. Either counts that against its budget.
class Segment : public SegmentContents {
 public:
  // For the tail.
  Segment(SegmentContents contents, MemoryBudget& memory);

  // Writes all but the vectors, which must be the first section already.
  static absl::Status Write(SegmentContents contents, SectionWriter& writer);

  // Maps a sealed segment. It reads only what a search could not survive damage
  // to, unless the file is small. DataLoss if that is damaged. On `standby` it
  // takes no memory until it is warmed.
  static absl::StatusOr<std::shared_ptr<const Segment>> Open(
      SegmentFolder::File file, const Model& model, MemoryBudget& memory,
      bool standby);

  size_t size() const { return ids.size(); }
  bool sealed() const { return file_.has_value(); }
  SegmentName* name() const { return name_.get(); }  // Null without one.
  size_t file_bytes() const { return file_ ? file_->size_bytes() : 0; }
  size_t memory_bytes() const { return memory_bytes_; }  // Once it is warm.
  // Of the ids and the postings, which no update changes.
  size_t fixed_bytes() const { return fixed_bytes_; }
  size_t column_bytes() const { return column_bytes_; }

  // Checks the rest of a sealed segment and moves it into memory, while others
  // search it. Thread-safe.
  absl::Status Warm(const Workers& workers) const;
  bool warm() const { return warm_; }

  // So that damage on the disk is not copied under a new checksum.
  absl::Status VerifyVectors(const Workers& workers) const;

 private:
  Segment(SegmentContents contents, std::optional<SectionFile> file,
          MemoryBudget& memory, bool standby);

  std::optional<SectionFile> file_;
  std::unique_ptr<SegmentName> name_;
  size_t fixed_bytes_ = 0;
  size_t column_bytes_ = 0;
  size_t memory_bytes_ = 0;
  mutable Mutex warming_;
  mutable MemoryBudget::Reservation memory_ ABSL_GUARDED_BY(warming_);
  mutable std::atomic<bool> warm_;
};

}  // namespace nearbound
