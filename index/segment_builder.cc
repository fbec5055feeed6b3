#include "index/segment_builder.h"

#include "base/hash.h"
#include "base/status.h"
#include "index/codes/codec_fit.h"
#include "index/measure.h"

namespace nearbound {
namespace {

constexpr auto kBackground = MemoryBudget::Purpose::kBackground;

size_t CodeBytes(size_t dimension) {
  return RoundUp(dimension, kCodeAlignment);
}

// All but the vectors and what follows from them.
SegmentContents MergeTables(std::span<const MergeInput> inputs,
                            const Merged& merged, Vectors vectors) {
  std::vector<Renumbered<Ids>> ids;
  std::vector<Renumbered<Postings>> postings;
  ColumnSources columns;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Segment& segment = *inputs[i].segment;
    ids.push_back({&segment.ids, merged.new_rows[i]});
    postings.push_back({&segment.postings, merged.new_rows[i]});
    columns.Add(&segment.columns, segment.size(), inputs[i].patches,
                [&](Row row) { return merged.new_rows[i][row]; });
  }
  const size_t rows = vectors.size();
  return {std::move(vectors),      Ids(ids), columns.Merge(), Box(0), {},
          Postings(postings, rows)};
}

// Passes on the vectors of the rows that are taken, in order.
absl::Status CopyVectors(std::span<const MergeInput> inputs,
                         const Workers& workers, auto append) {
  for (const auto& [segment, rows, patches] : inputs) {
    RETURN_IF_ERROR(segment->VerifyVectors(workers));
    for (size_t copied = 0; const Row row : rows) {
      if (++copied % 4096 == 0) RETURN_IF_ERROR(workers.Check());
      append(segment->vectors[row]);
    }
  }
  return absl::OkStatus();
}

}  // namespace

size_t LinkedRowBytes(size_t dimension) {
  return CodeBytes(dimension) + kNodeBytes;
}

size_t MergeBytes(const Segment& segment, size_t rows, PatchSpan patches) {
  const size_t dimension = segment.vectors.dimension();
  const size_t table_bytes =
      segment.fixed_bytes() +
      BytesOncePatched(segment.column_bytes(), segment.size(), patches);
  return rows * (CodeBytes(dimension) + kNodeBuildBytes) +
         (table_bytes / segment.size() + 1) * rows +
         2 * segment.size() * sizeof(Row);
}

Predecessor AsPredecessor(const Segment& segment, bool same_model) {
  const auto find = [&segment, same_model](std::string_view id,
                                           std::span<const float> vector) {
    const Row row = segment.ids.Find(id);
    if (row == kAbsent) return kAbsent;
    if (same_model) {
      // A node whose code misrepresented its vector has wrong links.
      const Codec& codec = segment.graph.space.codec();
      std::vector<uint8_t> code(codec.code_size());
      if (AsBytes(vector) != AsBytes(segment.vectors[row]) ||
          !codec.Encode(vector.data(), code.data())) {
        return kAbsent;
      }
    }
    return segment.graph.node_of[row];
  };
  return {&segment.graph.links, find, same_model};
}

absl::StatusOr<std::shared_ptr<const Segment>> SegmentBuilder::FromItems(
    std::span<const std::string> ids, Vectors vectors,
    std::span<const Metadata> metadata, Postings postings) const {
  return FinishTail({std::move(vectors),
                     Ids(ids),
                     Columns(metadata),
                     Box(0),
                     {},
                     std::move(postings)});
}

absl::StatusOr<Merged> SegmentBuilder::Merge(
    std::span<const MergeInput> inputs, SegmentForm form,
    const Predecessor& predecessor) const {
  Merged merged;
  Row count = 0;
  for (const auto& [segment, rows, patches] : inputs) {
    auto& new_rows = merged.new_rows.emplace_back(segment->size(), kAbsent);
    for (const Row row : rows) new_rows[row] = count++;
  }
  if (form != SegmentForm::kTail) {
    ASSIGN_OR_RETURN(
        merged.segment,
        Seal(inputs, merged, count, form == SegmentForm::kLinked, predecessor));
    if (!environment_.standby) RETURN_IF_ERROR(merged.segment->Warm(workers_));
    return merged;
  }
  const size_t dimension = model_.output_dimension();
  Array<float> values(count * dimension);
  float* next = values.data();
  RETURN_IF_ERROR(
      CopyVectors(inputs, workers_, [&](std::span<const float> vector) {
        next = std::ranges::copy(vector, next).out;
      }));
  ASSIGN_OR_RETURN(
      merged.segment,
      FinishTail(MergeTables(inputs, merged, {dimension, std::move(values)})));
  return merged;
}

absl::StatusOr<std::shared_ptr<const Segment>> SegmentBuilder::FinishTail(
    SegmentContents contents) const {
  contents.box = Box(contents.vectors.dimension());
  for (Row row = 0; row < contents.vectors.size(); ++row) {
    contents.box.Include(contents.vectors[row]);
  }
  if (tail_codec_) {
    ASSIGN_OR_RETURN(contents.graph.space,
                     EncodeAll(contents.vectors, tail_codec_, workers_));
  }
  return std::make_shared<const Segment>(std::move(contents),
                                         *environment_.memory);
}

// The vectors go to the file first and are read back through a mapping, so that
// they are never all in memory.
absl::StatusOr<std::shared_ptr<const Segment>> SegmentBuilder::Seal(
    std::span<const MergeInput> inputs, const Merged& merged, size_t rows,
    bool linked, const Predecessor& predecessor) const {
  size_t bytes = kMergeScratchBytes;
  size_t held = 0;
  for (const auto& [segment, taken, patches] : inputs) {
    bytes += MergeBytes(*segment, taken.cardinality(), patches);
    held += segment->memory_bytes() + PatchBytes(patches);
  }
  // Sealing alone frees more than it takes, so it is never refused.
  MemoryBudget::Reservation memory =
      environment_.memory->Hold(linked ? 0 : bytes);
  // A merge that clears much away may borrow the room that is kept for calls,
  // as nothing else would end the shortage.
  const auto purpose =
      held > bytes ? MemoryBudget::Purpose::kCall : kBackground;
  if (linked) RETURN_IF_ERROR(memory.Grow(bytes, purpose, "indexing"));

  const size_t dimension = model_.output_dimension();
  const size_t vector_bytes = rows * dimension * sizeof(float);
  ASSIGN_OR_RETURN(SegmentFolder::File file,
                   environment_.folder->Create(vector_bytes + bytes));
  {
    SectionWriter writer(file.descriptor.get());
    Box box(dimension);
    RETURN_IF_ERROR(
        CopyVectors(inputs, workers_, [&](std::span<const float> vector) {
          writer.Append(AsBytes(vector));
          box.Include(vector);
        }));
    RETURN_IF_ERROR(writer.EndSection(
        rows * LinkedRowBytes(dimension) >= kHugePage ? kHugePage
                                                      : kCacheLine));
    ASSIGN_OR_RETURN(const Mapping mapping,
                     Mapping::Of(file.descriptor.get(), vector_bytes));
    const std::span values(
        reinterpret_cast<const float*>(mapping.bytes().data()),
        rows * dimension);

    SegmentContents contents =
        MergeTables(inputs, merged, {dimension, Array<float>::View(values)});
    contents.box = std::move(box);
    if (linked) {
      RETURN_IF_ERROR(Link(contents, predecessor, memory));
    } else {
      const Distance& distance = model_.distance();
      ASSIGN_OR_RETURN(
          contents.graph.space,
          EncodeAll(contents.vectors,
                    std::make_shared<Codec>(
                        distance, CoverRange(contents.vectors, distance)),
                    workers_));
    }
    RETURN_IF_ERROR(Segment::Write(std::move(contents), writer));
  }
  memory.Resize(0);  // The segment holds its own.
  return Segment::Open(std::move(file), model_, *environment_.memory,
                       environment_.standby);
}

absl::Status SegmentBuilder::Link(SegmentContents& contents,
                                  const Predecessor& predecessor,
                                  MemoryBudget::Reservation& memory) const {
  const Vectors& vectors = contents.vectors;
  const Distance& distance = model_.distance();
  ASSIGN_OR_RETURN(FittedCodec fitted, FitCodec(vectors, distance, workers_));
  // Without the room for floats, searches make up for the bytes by ranking
  // more.
  if (fitted.too_coarse && may_widen_ &&
      environment_.memory->Available(kBackground) >=
          vectors.size_bytes() +
              IndexEnvironment::MaxMergeBytes(*environment_.memory) &&
      memory.Grow(vectors.size_bytes(), kBackground, "").ok()) {
    fitted.bytes = fitted.Wide();
  }
  ASSIGN_OR_RETURN(
      Space space,
      EncodeAll(vectors,
                std::make_shared<Codec>(distance, std::move(fitted.bytes)),
                workers_));

  std::vector<Node> old_nodes(predecessor.links ? vectors.size() : 0);
  RETURN_IF_ERROR(workers_.ParallelFor(
      old_nodes.size(), 4096, [&](size_t begin, size_t end, int) {
        for (Row row = begin; row < end; ++row) {
          old_nodes[row] = predecessor.find(contents.ids[row], vectors[row]);
        }
      }));
  ASSIGN_OR_RETURN(contents.graph, BuildGraph(std::move(space), predecessor,
                                              old_nodes, workers_));
  ASSIGN_OR_RETURN(contents.graph.tuning,
                   MeasureWalks(contents, distance, workers_));
  return absl::OkStatus();
}

}  // namespace nearbound
