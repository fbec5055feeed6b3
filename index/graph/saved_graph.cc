#include "index/graph/saved_graph.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/status.h"
#include "index/rows/bytes.h"

namespace nearbound {
namespace {

static_assert(std::endian::native == std::endian::little);

// "NBGRAPH" and the version of the format.
constexpr uint64_t kMagic = 0x32'48'50'41'52'47'42'4E;

// Followed by the codec's center, each node's hash, each
// node's level, each node's lists from the base up, and the checksum.
struct Header {
  uint64_t magic;
  uint64_t model;
  uint32_t nodes;
  Node entry;
  float step;
  uint32_t unused;
};
static_assert(sizeof(Header) == 32);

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

bool IsWithin(float value, float low, float high) {
  return value >= low && value <= high;
}

bool ReadCodec(const Header& header, size_t dimension, std::string_view& bytes,
               CodecParameters& codec) {
  codec = {.step = header.step};
  return (header.step == 0 || IsWithin(header.step, 1e-21F, kMaxMagnitude)) &&

         Take(bytes, dimension, codec.center) &&
         std::ranges::all_of(codec.center, [](float value) {
           return IsWithin(value, -kMaxMagnitude, kMaxMagnitude);
         });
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
  links = Links(levels);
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
  return Error(absl::StatusCode::kInvalidArgument,
               "the saved graph %s; build the index afresh", reason);
}

}  // namespace

Predecessor SavedGraph::AsPredecessor() const {
  return {&links, [this](std::string_view, std::span<const float> vector) {
            std::vector<uint8_t> code(codec->code_size());
            codec->Encode(vector.data(), code.data());
            const auto found =
                nodes_by_hash.find(StableHash(AsBytes<uint8_t>(code)));
            return found == nodes_by_hash.end() ? kAbsent : found->second;
          }};
}

size_t SavedGraphBytes(const Graph& graph) {
  return sizeof(Header) +
         graph.space.codec().parameters().center.size() * sizeof(float) +
         graph.links.size() * (sizeof(uint64_t) + 1) +
         graph.links.list_bytes() + sizeof(uint64_t);
}

std::string WriteGraph(const Graph& graph, const Model& model) {
  const CodecParameters& codec = graph.space.codec().parameters();
  const Links& links = graph.links;
  std::string bytes;
  bytes.reserve(SavedGraphBytes(graph));
  Append(Header{kMagic, Fingerprint(model), static_cast<uint32_t>(links.size()),
                links.entry(), codec.step},
         bytes);
  bytes.append(AsBytes<float>(codec.center));
  for (Node node = 0; node < links.size(); ++node) {
    Append(StableHash(AsBytes(graph.space.bytes(node))), bytes);
  }
  for (Node node = 0; node < links.size(); ++node) {
    Append<uint8_t>(links.level(node), bytes);
  }
  for (Node node = 0; node < links.size(); ++node) {
    for (int level = 0; level <= links.level(node); ++level) {
      bytes.append(AsBytes(links.Slots(node, level)));
    }
  }
  AppendChecksum(bytes);
  return bytes;
}

absl::StatusOr<SavedGraph> ReadGraph(std::string_view bytes,
                                     const Model& model) {
  Header header{};
  if (!TakeChecksum(bytes)) return Damaged("fails its checksum");
  if (!Take(bytes, std::span(&header, 1))) return Damaged("is cut short");
  if (header.magic != kMagic) return Damaged("has another format");
  if (header.model != Fingerprint(model)) return Damaged("is of another model");

  SavedGraph saved{.links = Links()};
  CodecParameters codec;
  std::vector<uint64_t> hashes;
  if (!ReadCodec(header, model.output_dimension(), bytes, codec) ||
      !Take(bytes, header.nodes, hashes) ||
      !ReadLinks(header, bytes, saved.links) || !bytes.empty()) {
    return Damaged("is malformed");
  }
  saved.codec = std::make_unique<Codec>(model.distance(), std::move(codec));
  saved.nodes_by_hash.reserve(hashes.size());
  for (Node node = 0; node < hashes.size(); ++node) {
    saved.nodes_by_hash.emplace(hashes[node], node);
  }
  return saved;
}

}  // namespace nearbound
