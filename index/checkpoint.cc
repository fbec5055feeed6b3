#include "index/checkpoint.h"

#include "base/status.h"
#include "index/rows/bytes.h"
#include "index/state_snapshot.h"

namespace nearbound {
namespace {

// "NBCHECK" and the version of the format.
constexpr uint64_t kMagic = 0x32'4B'43'45'48'43'42'4E;

// Followed by the note, the segments, the updated ids, an empty one, the tail's
// ids and the checksum.
struct Header {
  uint64_t magic;
  uint64_t segments;
  double effort_factor;
};

bool Parse(std::string_view bytes, Checkpoint& checkpoint) {
  Header header{};
  if (!TakeChecksum(bytes) || !Take(bytes, std::span(&header, 1)) ||
      header.magic != kMagic || !TakeSized(bytes, checkpoint.note)) {
    return false;
  }
  checkpoint.effort_factor = header.effort_factor;
  while (checkpoint.segments.size() < header.segments) {
    auto& [name, dead, stale_for] = checkpoint.segments.emplace_back();
    if (!TakeSized(bytes, name) || !TakeSized(bytes, dead) ||
        !Take(bytes, std::span(&stale_for, 1)))
      return false;
  }
  for (auto* ids = &checkpoint.updated_ids; !bytes.empty();) {
    std::string id;
    if (!TakeSized(bytes, id)) return false;
    if (id.empty()) {
      ids = &checkpoint.tail_ids;
    } else {
      ids->push_back(std::move(id));
    }
  }
  return true;
}

}  // namespace

absl::Status Checkpoint::Write(const Snapshot& snapshot, std::string_view note,
                               const IndexEnvironment& environment) {
  const State& state = StateSnapshot::StateOf(snapshot);
  if (snapshot.stats().segments == 0) {
    environment.folder->DropCheckpoint();
    return absl::OkStatus();
  }
  std::string bytes;
  Append(Header{kMagic, snapshot.stats().segments, state.effort_factor}, bytes);
  AppendSized(note, bytes);
  std::vector<SegmentName*> files;
  for (const Part& part : state.parts) {
    if (!part.segment->sealed()) continue;
    AppendSized(files.emplace_back(part.segment->name())->text(), bytes);
    AppendSized(part.dead ? RowsOf(*part.dead) : std::vector<Row>(), bytes);
    Append(part.stale() ? environment.clock->Now() - part.stale_since
                        : Clock::Duration(),
           bytes);
  }
  const auto append_ids = [&](const Part& part, const RowSet& rows) {
    for (const Row row : rows) AppendSized(part.segment->ids[row], bytes);
  };
  for (const Part& part : state.parts) {
    if (part.segment->sealed() && !part.patches.empty())
      append_ids(part, PatchedRows(part.patches) & part.LiveRows());
  }
  AppendSized(std::string_view(), bytes);
  for (const Part& part : state.parts) {
    if (!part.segment->sealed()) append_ids(part, part.LiveRows());
  }
  AppendChecksum(bytes);
  return environment.folder->WriteCheckpoint(bytes, files);
}

absl::StatusOr<std::optional<Checkpoint>> Checkpoint::Read(
    const SegmentFolder& folder) {
  const std::string bytes = folder.ReadCheckpoint();
  std::optional<Checkpoint> checkpoint;
  if (bytes.empty() || Parse(bytes, checkpoint.emplace())) return checkpoint;
  return absl::DataLossError(
      "the index's checkpoint is damaged or has another format");
}

absl::StatusOr<State> Checkpoint::Open(
    std::shared_ptr<const Model> model,
    const IndexEnvironment& environment) const {
  const Clock::Time now = environment.clock->Now();
  State state{.model = std::move(model),
              .last_write = now,
              .effort_factor = effort_factor};
  for (const auto& [name, dead, stale_for] : segments) {
    ASSIGN_OR_RETURN(SegmentFolder::File file, environment.folder->Open(name));
    ASSIGN_OR_RETURN(auto segment,
                     Segment::Open(std::move(file), *state.model,
                                   *environment.memory, environment.standby));
    state.parts.emplace_back(std::move(segment))
        .Kill(RowSet(dead.size(), dead.data()), now - stale_for);
    Part& part = state.parts.back();
    // Its patches are still to come.
    if (stale_for > Clock::Duration()) part.stale_since = now - stale_for;
    if (environment.memory->Available(MemoryBudget::Purpose::kBackground) ==
            0 ||
        (part.linked() &&
         MergeBytes(*part.segment, part.live) >
             IndexEnvironment::MaxMergeBytes(*environment.memory))) {
      return absl::ResourceExhaustedError(
          "they are too large for the memory limit");
    }
  }
  state.Tidy();
  return state;
}

}  // namespace nearbound
