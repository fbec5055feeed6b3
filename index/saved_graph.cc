#include "index/saved_graph.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/hash.h"
#include "base/status.h"

namespace nearbound {
namespace {

static_assert(std::endian::native == std::endian::little);

// "NBGRAPH" and the version of the format.
constexpr uint64_t kMagic = 0x31'48'50'41'52'47'42'4E;

// Followed by the codec's center, the tuning's ladders, each node's hash, each
// node's level, each node's lists from the base up, and the checksum.
struct Header {
  uint64_t magic;
  uint64_t model;
  uint64_t fitted_rows;
  uint64_t drift;
  uint32_t nodes;
  Node entry;
  uint16_t ladder_sizes[Tuning::kDepths.size()];
  float step;
  float noise;
  uint16_t shape;
  uint16_t shift;
};
static_assert(sizeof(Header) == 56);

// Of what decides distances, which leaves out the calibration.
uint64_t Fingerprint(const Model& model) {
  const ModelParameters& p = model.parameters();
  const std::vector<float> settings = {
      static_cast<float>(p.input_dimension),
      static_cast<float>(p.normalize_input),
      p.radius,
      static_cast<float>(p.distance.restriction),
      static_cast<float>(p.distance.p),
      p.distance.omega,
      static_cast<float>(p.distance.pooling)};
  uint64_t hash = 0;
  for (const std::vector<float>* values :
       {&settings, &p.center, &p.scale, &p.weights, &p.hidden, &p.hidden_bias,
        &p.hidden_output}) {
    hash = StableHash(AsBytes<float>(*values), hash);
  }
  if (p.region.empty()) return hash;
  const std::array blend = {p.region_bias, p.base_scale};
  return StableHash(AsBytes<float>(p.region),
                    StableHash(AsBytes<float>(blend), hash));
}

template <typename T>
void Append(const T& value, std::string& bytes) {
  bytes.append(AsBytes<T>({&value, 1}));
}

// Moves the start of `bytes` into `values`. False if there are too few.
template <typename T>
bool Take(std::string_view& bytes, std::span<T> values) {
  if (bytes.size() < values.size_bytes()) return false;
  std::copy_n(bytes.data(), values.size_bytes(),
              reinterpret_cast<char*>(values.data()));
  bytes.remove_prefix(values.size_bytes());
  return true;
}

template <typename T>
bool Take(std::string_view& bytes, size_t count, std::vector<T>& values) {
  if (bytes.size() / sizeof(T) < count) return false;
  values.resize(count);
  return Take(bytes, std::span(values));
}

bool IsWithin(float value, float low, float high) {
  return value >= low && value <= high;
}

bool ReadCodec(const Header& header, size_t dimension, std::string_view& bytes,
               CodecParameters& codec) {
  codec = {.step = header.step,
           .shape = static_cast<Shape>(header.shape),
           .shift = header.shift,
           .noise = header.noise};
  return header.shape <= static_cast<int>(Shape::kSaturated) &&
         IsWithin(header.shift, 1, 3) &&
         (header.step == 0 || IsWithin(header.step, 1e-21F, kMaxMagnitude)) &&
         header.noise >= 0 && std::isfinite(header.noise) &&
         Take(bytes, dimension, codec.center) &&
         std::ranges::all_of(codec.center, [](float value) {
           return IsWithin(value, -kMaxMagnitude, kMaxMagnitude);
         });
}

bool ReadTuning(const Header& header, std::string_view& bytes, Tuning& tuning) {
  const auto is_sound = [](const Tuning::Step& step) {
    return IsWithin(step.effort, 1, Tuning::kMaxEffort) &&
           IsWithin(step.scored, 1, 1e12F) && IsWithin(step.recall, 0, 1);
  };
  for (size_t i = 0; i < tuning.ladders.size(); ++i) {
    if (!Take(bytes, header.ladder_sizes[i], tuning.ladders[i]) ||
        !std::ranges::all_of(tuning.ladders[i], is_sound))
      return false;
  }
  return true;
}

bool ReadLinks(const Header& header, std::string_view& bytes, Links& links) {
  std::vector<uint8_t> levels;
  if (!Take(bytes, header.nodes, levels) || header.entry >= header.nodes)
    return false;
  const int top = std::ranges::max(levels);
  if (top > Links::kMaxLevel || levels[header.entry] != top ||
      bytes.size() / (Links::kBaseDegree * sizeof(Node)) < header.nodes) {
    return false;
  }
  links = Links(std::move(levels));
  links.set_entry(header.entry);
  for (Node node = 0; node < links.size(); ++node) {
    for (int level = 0; level <= links.level(node); ++level) {
      if (!Take(bytes, links.Slots(node, level))) return false;
      for (const Node neighbor : links.Neighbors(node, level)) {
        if (neighbor >= links.size() ||
            (level > 0 && links.level(neighbor) < level))
          return false;
      }
    }
  }
  return true;
}

absl::Status Damaged(const char* reason) {
  return Error(absl::StatusCode::kDataLoss,
               "the saved graph %s; build the index afresh", reason);
}

}  // namespace

uint64_t HashOfCode(const Space& space, Node node) {
  return StableHash(AsBytes(space.bytes(node)));
}

std::string WriteGraph(const Graph& graph, const Model& model) {
  const CodecParameters& codec = graph.space.codec().parameters();
  const Links& links = graph.links;
  std::string bytes;
  bytes.reserve(links.memory_bytes() + links.size() * sizeof(uint64_t) + 65536);
  Append(Header{kMagic,
                Fingerprint(model),
                graph.fitted_rows,
                graph.drift,
                static_cast<uint32_t>(links.size()),
                links.entry(),
                {static_cast<uint16_t>(graph.tuning.ladders[0].size()),
                 static_cast<uint16_t>(graph.tuning.ladders[1].size())},
                codec.step,
                codec.noise,
                static_cast<uint16_t>(codec.shape),
                static_cast<uint16_t>(codec.shift)},
         bytes);
  bytes.append(AsBytes<float>(codec.center));
  for (const auto& ladder : graph.tuning.ladders) {
    bytes.append(AsBytes<Tuning::Step>(ladder));
  }
  for (Node node = 0; node < links.size(); ++node) {
    Append(HashOfCode(graph.space, node), bytes);
  }
  for (Node node = 0; node < links.size(); ++node) {
    Append<uint8_t>(links.level(node), bytes);
  }
  for (Node node = 0; node < links.size(); ++node) {
    for (int level = 0; level <= links.level(node); ++level) {
      bytes.append(AsBytes(links.Slots(node, level)));
    }
  }
  Append(StableHash(bytes), bytes);
  return bytes;
}

absl::StatusOr<SavedGraph> ReadGraph(std::string_view bytes,
                                     const Model& model) {
  Header header{};
  uint64_t checksum = 0;
  if (bytes.size() < sizeof(header) + sizeof(checksum))
    return Damaged("is cut short");
  std::string_view ending = bytes.substr(bytes.size() - sizeof(checksum));
  bytes.remove_suffix(sizeof(checksum));
  Take(ending, std::span(&checksum, 1));
  if (checksum != StableHash(bytes)) return Damaged("fails its checksum");
  Take(bytes, std::span(&header, 1));
  if (header.magic != kMagic) return Damaged("has another format");
  if (header.model != Fingerprint(model)) return Damaged("is of another model");

  SavedGraph saved{.links = Links(),
                   .fitted_rows = header.fitted_rows,
                   .drift = header.drift};
  if (!ReadCodec(header, model.output_dimension(), bytes, saved.codec) ||
      !ReadTuning(header, bytes, saved.tuning) ||
      !Take(bytes, header.nodes, saved.code_hashes) ||
      !ReadLinks(header, bytes, saved.links) || !bytes.empty()) {
    return Damaged("is malformed");
  }
  return saved;
}

}  // namespace nearbound
