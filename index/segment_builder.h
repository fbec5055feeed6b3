// Makes segments, from new items or from the rows of others.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/metadata.h"
#include "base/workers.h"
#include "index/environment.h"
#include "index/filter/patch.h"
#include "index/graph/graph_build.h"
#include "index/segment.h"

namespace nearbound {

// The rows of a segment that a merge takes.
struct MergeInput {
  std::shared_ptr<const Segment> segment;
  RowSet rows;
  Patches patches;
};

struct Merged {
  std::shared_ptr<const Segment> segment;
  // For each input, each row's number in `segment`, or kAbsent.
  std::vector<std::vector<Row>> new_rows;
};

enum class SegmentForm {
  kTail,
  kSealed,  // With codes of its own, for scanning.
  kLinked,  // Sealed, with fitted codes, a graph and its tuning.
};

// What a linked segment keeps in memory for each row, beside its id and its
// metadata.
size_t LinkedRowBytes(size_t dimension);

// The blocks, samples and beams of one merge, whatever its size.
inline constexpr size_t kMergeScratchBytes = 3 << 20;

// The most that a merge into a linked segment takes for `rows` of `segment`.
size_t MergeBytes(const Segment& segment, size_t rows, PatchSpan patches = {});

// The graph of `segment` as a predecessor, for as long as `segment` lives.
Predecessor AsPredecessor(const Segment& segment, bool same_model);

class SegmentBuilder {
 public:
  // The tail borrows `tail_codec`, or has no codes if that is null. Without
  // `may_widen`, codes are bytes however coarse.
  SegmentBuilder(const Model& model, IndexEnvironment environment,
                 std::shared_ptr<const Codec> tail_codec, bool may_widen,
                 const Workers& workers)
      : model_(model),
        environment_(std::move(environment)),
        tail_codec_(std::move(tail_codec)),
        may_widen_(may_widen),
        workers_(workers) {}

  // A segment of the tail. `metadata` has an entry for each id, or none.
  absl::StatusOr<std::shared_ptr<const Segment>> FromItems(
      std::span<const std::string> ids, Vectors vectors,
      std::span<const Metadata> metadata, Postings postings = {}) const;

  // The inputs must have a row between them, and no id twice. ResourceExhausted
  // if the memory or the disk is too full, and DataLoss for a damaged input.
  absl::StatusOr<Merged> Merge(std::span<const MergeInput> inputs,
                               SegmentForm form,
                               const Predecessor& predecessor = {}) const;

 private:
  absl::StatusOr<std::shared_ptr<const Segment>> FinishTail(
      SegmentContents contents) const;
  absl::StatusOr<std::shared_ptr<const Segment>> Seal(
      std::span<const MergeInput> inputs, const Merged& merged, size_t rows,
      bool linked, const Predecessor& predecessor) const;
  absl::Status Link(SegmentContents& contents, const Predecessor& predecessor,
                    MemoryBudget::Reservation& memory) const;

  const Model& model_;
  const IndexEnvironment environment_;
  const std::shared_ptr<const Codec> tail_codec_;
  const bool may_widen_;
  const Workers& workers_;
};

}  // namespace nearbound
