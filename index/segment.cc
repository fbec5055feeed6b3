#include "index/segment.h"

#include <limits>

#include "base/status.h"
#include "index/rows/bytes.h"

namespace nearbound {
namespace {

// The sections of a segment file. The others follow in ForEachArray's order.
// Damage to those before the header can spoil a result, but not an address.
enum Section { kVectors, kCodes, kBaseLists, kHeader };

// Checking a file of this size takes about as long as starting the server.
constexpr size_t kSmallFileBytes = 128 << 20;
// A segment's objects, and the allocator's share of its arrays.
constexpr size_t kOverheadBytes = 4096;

// Followed by the codec's center and the tuning's ladders.
struct Header {
  float step;
  float noise;
  uint16_t shape;
  uint16_t shift;
  Node entry;
};

void ForEachArray(SegmentContents& contents, auto&& visit) {
  contents.ids.ForEachArray(visit);
  contents.columns.ForEachArray(visit);
  contents.postings.ForEachArray(visit);
  Graph& graph = contents.graph;
  graph.links.ForEachOtherArray(visit);
  visit(graph.first_row);
  visit(graph.next_row);
  visit(graph.node_of);
  visit(contents.box.low);
  visit(contents.box.high);
}

std::string WriteHeader(const Graph& graph) {
  const CodecParameters& codec = graph.space.codec().parameters();
  std::string bytes;
  Append(Header{codec.step, codec.noise, static_cast<uint16_t>(codec.shape),
                static_cast<uint16_t>(codec.shift), graph.links.entry()},
         bytes);
  AppendSized(codec.center, bytes);
  for (const auto& ladder : graph.tuning.ladders) AppendSized(ladder, bytes);
  return bytes;
}

bool ReadHeader(std::string_view bytes, const Model& model, Graph& graph) {
  Header header{};
  std::vector<float> center;
  if (!Take(bytes, std::span(&header, 1)) || !TakeSized(bytes, center) ||
      center.size() != model.output_dimension()) {
    return false;
  }
  graph.space = Space(
      std::make_shared<Codec>(model.distance(),
                              CodecParameters{std::move(center), header.step,
                                              static_cast<Shape>(header.shape),
                                              header.shift, header.noise}),
      0);
  graph.links.set_entry(header.entry);
  return std::ranges::all_of(graph.tuning.ladders, [&](auto& ladder) {
    return TakeSized(bytes, ladder);
  });
}

template <typename T>
void View(std::string_view bytes, Array<T>& array) {
  array = Array<T>::View(
      {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)});
}

}  // namespace

Box::Box(size_t dimension)
    : low(dimension, std::numeric_limits<float>::max()),
      high(dimension, std::numeric_limits<float>::lowest()) {}

void Box::Include(std::span<const float> vector) {
  float* const lows = low.data();
  float* const highs = high.data();
#pragma omp simd
  for (size_t i = 0; i < vector.size(); ++i) {
    lows[i] = vector[i] < lows[i] ? vector[i] : lows[i];
    highs[i] = vector[i] > highs[i] ? vector[i] : highs[i];
  }
}

double Box::MeanWidth() const {
  double sum = 0;
  for (size_t i = 0; i < low.size(); ++i) sum += high[i] - low[i];
  return sum / low.size();
}

Segment::Segment(SegmentContents contents, MemoryBudget& memory)
    : Segment(std::move(contents), std::nullopt, memory, false) {}

Segment::Segment(SegmentContents contents, std::optional<SectionFile> file,
                 MemoryBudget& memory, bool standby)
    : SegmentContents(std::move(contents)),
      file_(std::move(file)),
      warm_(!sealed()) {
  const auto count_fixed = [&](const auto& array) {
    fixed_bytes_ += array.size_bytes();
  };
  ids.ForEachArray(count_fixed);
  postings.ForEachArray(count_fixed);
  columns.ForEachArray(
      [&](const auto& array) { column_bytes_ += array.size_bytes(); });
  size_t bytes = kOverheadBytes + columns.CacheBytes(size()) +
                 graph.space.codes().size() +
                 graph.links.base_lists().size_bytes();
  ForEachArray(*this, [&](const auto& array) { bytes += array.size_bytes(); });
  memory_bytes_ = bytes + (sealed() ? 0 : vectors.size_bytes());
  memory_ = memory.Hold(standby ? kOverheadBytes : memory_bytes_);
}

absl::Status Segment::Write(SegmentContents contents, SectionWriter& writer) {
  const auto write = [&](const auto& array) {
    writer.Append(AsBytes(std::span(array.data(), array.size())));
    writer.EndSection(kCacheLine).IgnoreError();
  };
  write(contents.graph.space.codes());
  write(contents.graph.links.base_lists());
  write(WriteHeader(contents.graph));
  ForEachArray(contents, write);
  return writer.Finish();
}

absl::StatusOr<std::shared_ptr<const Segment>> Segment::Open(
    SegmentFolder::File opened, const Model& model, MemoryBudget& memory,
    bool standby) {
  ASSIGN_OR_RETURN(SectionFile file,
                   SectionFile::Open(opened.descriptor.get()));
  const size_t dimension = model.output_dimension();
  SegmentContents contents{.vectors = {dimension, {}}, .box = Box(0)};
  size_t sections = kHeader + 1;
  ForEachArray(contents, [&](const auto&) { ++sections; });
  for (size_t i = kHeader; i < file.section_count(); ++i) {
    RETURN_IF_ERROR(file.Verify(i, {}));
  }
  if (file.section_count() != sections ||
      !ReadHeader(file.section(kHeader), model, contents.graph)) {
    return absl::DataLossError("a segment file is of another model");
  }

  Array<float> values;
  View(file.section(kVectors), values);
  contents.vectors = {dimension, std::move(values)};
  View(file.section(kCodes), contents.graph.space.codes());
  View(file.section(kBaseLists), contents.graph.links.base_lists());
  size_t next = kHeader + 1;
  ForEachArray(contents,
               [&](auto& array) { View(file.section(next++), array); });

  std::shared_ptr<Segment> segment(
      new Segment(std::move(contents), std::move(file), memory, standby));
  segment->name_ = std::move(opened.name);
  if (!standby && segment->file_bytes() <= kSmallFileBytes)
    RETURN_IF_ERROR(segment->Warm({}));
  return segment;
}

absl::Status Segment::Warm(const Workers& workers) const {
  const MutexLock lock(warming_);
  if (warm_) return absl::OkStatus();
  RETURN_IF_ERROR(memory_.Grow(memory_bytes_ - memory_.bytes(),
                               MemoryBudget::Purpose::kCall,
                               "moving the index into memory"));
  RETURN_IF_ERROR(file_->Verify(kBaseLists, workers));
  RETURN_IF_ERROR(file_->Verify(kCodes, workers));
  RETURN_IF_ERROR(file_->MakeResident(kCodes, workers));
  RETURN_IF_ERROR(VerifyVectors(workers));
  warm_ = true;
  return absl::OkStatus();
}

absl::Status Segment::VerifyVectors(const Workers& workers) const {
  return file_ ? file_->Verify(kVectors, workers) : absl::OkStatus();
}

}  // namespace nearbound
