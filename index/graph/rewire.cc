#include "index/graph/rewire.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "base/status.h"
#include "index/graph/walk.h"

namespace nearbound {
namespace {

// Nodes whose lists are chosen from the same state of the graph.
constexpr size_t kPolishBatch = 2048;

// The greatest products with a query lie farther apart than near neighbours do,
// so their graph keeps more links: a chosen neighbour must be nearer by this
// factor, in squared distance, to displace a candidate.
constexpr float kDotSlack = 1.2F;

// Picks a diverse few from the candidates for one node's list, by Faiss's rule:
// a candidate goes if a chosen neighbour is nearer to it than the owner is.
// Unlike Faiss's, this one scores in batches.
class Chooser {
 public:
  explicit Chooser(const Space& space) : space_(space) {}

  void Add(std::span<const Candidate> candidates) {
    for (const Candidate candidate : candidates) {
      candidates_.emplace_back(candidate.score(), candidate.node());
    }
  }

  void Add(Node owner, std::span<const Node> nodes) {
    scores_.resize(nodes.size());
    for (const Node node : nodes) space_.PrefetchCode(node);
    space_.Score(space_.code(owner), nodes, scores_.data());
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Candidate candidate(scores_[i], nodes[i]);
      const auto at =
          std::lower_bound(candidates_.begin(), candidates_.end(), candidate);
      if (at == candidates_.end() || candidate < *at) {
        candidates_.insert(at, candidate);
      }
    }
  }

  // Fills `slots`, nearest first, and forgets the candidates.
  void Choose(Node owner, std::span<Node> slots) {
    nodes_.clear();
    limits_.clear();
    for (const Candidate candidate : candidates_) {
      if (candidate.node() == owner) continue;
      nodes_.push_back(candidate.node());
      limits_.push_back(LimitFor(candidate.score()));
    }
    candidates_.clear();
    scores_.resize(nodes_.size());
    std::ranges::fill(slots, kAbsent);
    size_t left = nodes_.size();
    for (auto slot = slots.begin(); slot != slots.end() && left > 0; ++slot) {
      *slot = nodes_[0];
      space_.Score(space_.code(*slot), {nodes_.data() + 1, left - 1},
                   scores_.data());
      size_t kept = 0;
      for (size_t i = 1; i < left; ++i) {
        const uint32_t limit = limits_[i];
        nodes_[kept] = nodes_[i];
        limits_[kept] = limit;
        kept += scores_[i - 1] >= limit;
      }
      left = kept;
    }
  }

 private:
  uint32_t LimitFor(uint32_t score) const {
    if (!space_.codec().distance().is_dot()) return score;
    return std::bit_cast<uint32_t>(std::bit_cast<float>(score) / kDotSlack);
  }

  const Space& space_;
  std::vector<Candidate> candidates_;  // Sorted.
  std::vector<Node> nodes_;
  std::vector<uint32_t> limits_;
  std::vector<uint32_t> scores_;
};

bool Contains(std::span<const Node> nodes, Node node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

// Adds each link (from, to), choosing again where a list overflows.
absl::Status AddLinks(const Space& space,
                      std::vector<std::pair<Node, Node>>& wanted, int level,
                      Links& links, const Workers& workers) {
  std::ranges::sort(wanted);
  return workers.ParallelFor(
      wanted.size(), 1024, [&](size_t i, size_t end, int) {
        Chooser chooser(space);
        std::vector<Node> list;
        // An owner's links belong to the range in which they begin.
        while (i > 0 && i < end && wanted[i].first == wanted[i - 1].first) ++i;
        while (i < end) {
          const Node owner = wanted[i].first;
          const std::span<const Node> present = links.Neighbors(owner, level);
          list.assign(present.begin(), present.end());
          for (; i < wanted.size() && wanted[i].first == owner; ++i) {
            if (!Contains(present, wanted[i].second))
              list.push_back(wanted[i].second);
          }
          if (list.size() <= links.Slots(owner, level).size()) {
            links.SetNeighbors(owner, level, list);
          } else {
            chooser.Add(owner, list);
            chooser.Choose(owner, links.Slots(owner, level));
          }
        }
      });
}

// One list of CarryLinks.
void CarryList(const Links& old, std::span<const Node> successors,
               Node old_node, int level, const Space& space,
               std::vector<Node>& list) {
  const Node owner = successors[old_node];
  const std::span<const Node> neighbors = old.Neighbors(old_node, level);
  list.clear();
  for (const Node neighbor : neighbors) {
    if (successors[neighbor] != kAbsent) list.push_back(successors[neighbor]);
  }
  if (list.size() == neighbors.size()) return;
  for (const Node lost : neighbors) {
    if (successors[lost] != kAbsent) continue;
    Node options[Links::kBaseDegree];
    uint32_t scores[Links::kBaseDegree];
    size_t count = 0;
    for (const Node beyond : old.Neighbors(lost, level)) {
      const Node option = successors[beyond];
      if (option == kAbsent || option == owner || Contains(list, option))
        continue;
      space.PrefetchCode(option);
      options[count++] = option;
    }
    if (count == 0) continue;
    space.Score(space.code(owner), {options, count}, scores);
    list.push_back(options[std::min_element(scores, scores + count) - scores]);
  }
}

// Marks what `start` leads to on the base level.
void Flood(const Links& links, Node start, std::vector<bool>& reached) {
  std::vector<Node> queue = {start};
  reached[start] = true;
  for (size_t i = 0; i < queue.size(); ++i) {
    if (i + 8 < queue.size()) {
      const auto ahead = links.Slots(queue[i + 8], 0);
      Prefetch(ahead.data(), ahead.size_bytes());
    }
    for (const Node neighbor : links.Neighbors(queue[i], 0)) {
      if (reached[neighbor]) continue;
      reached[neighbor] = true;
      queue.push_back(neighbor);
    }
  }
}

// The first free slot of a base list, or its last.
Node& SpareSlot(Links& links, Node node) {
  const std::span<Node> slots = links.Slots(node, 0);
  return *std::find(slots.begin(), slots.end() - 1, kAbsent);
}

}  // namespace

absl::StatusOr<Links> CarryLinks(const Links& old,
                                 std::span<const Node> successors,
                                 const Space& space, const Workers& workers) {
  std::vector<uint8_t> levels(space.size());
  for (Node node = 0; node < space.size(); ++node) {
    levels[node] = Links::DrawLevel(node, space.size());
  }
  Node entry = old.size() > 0 ? successors[old.entry()] : kAbsent;
  for (Node node = 0; node < old.size(); ++node) {
    if (successors[node] != kAbsent) levels[successors[node]] = old.level(node);
  }
  for (const Node node : successors) {
    if (node != kAbsent && (entry == kAbsent || levels[node] > levels[entry])) {
      entry = node;
    }
  }
  Links links(levels);
  links.set_entry(entry);
  RETURN_IF_ERROR(
      workers.ParallelFor(old.size(), 1024, [&](size_t begin, size_t end, int) {
        std::vector<Node> list;
        for (Node node = begin; node < end; ++node) {
          if (successors[node] == kAbsent) continue;
          for (int level = 0; level <= old.level(node); ++level) {
            CarryList(old, successors, node, level, space, list);
            links.SetNeighbors(successors[node], level, list);
          }
        }
      }));
  return links;
}

absl::Status Polish(const Space& space, std::span<const Node> nodes, int level,
                    size_t width, Links& links, const Workers& workers) {
  const size_t degree = level == 0 ? Links::kBaseDegree : Links::kUpperDegree;
  std::vector<Node> chosen(kPolishBatch * degree);
  const auto chosen_for = [&](size_t i) {
    return std::span(&chosen[i * degree], degree);
  };
  std::vector<std::pair<Node, Node>> back_links;
  for (size_t done = 0; done < nodes.size(); done += kPolishBatch) {
    const auto batch =
        nodes.subspan(done, std::min(kPolishBatch, nodes.size() - done));
    RETURN_IF_ERROR(workers.ParallelFor(
        batch.size(), 64, [&](size_t begin, size_t end, int) {
          Chooser chooser(space);
          for (size_t i = begin; i < end; ++i) {
            const Node node = batch[i];
            chooser.Add(Walker::Local().Walk(
                space, links, Scorer(space, node),
                {.width = width, .level = level, .seed = node}));
            chooser.Add(node, links.Neighbors(node, level));
            chooser.Choose(node, chosen_for(i));
          }
        }));
    back_links.clear();
    for (size_t i = 0; i < batch.size(); ++i) {
      links.SetNeighbors(batch[i], level, chosen_for(i));
      for (const Node neighbor : links.Neighbors(batch[i], level)) {
        back_links.emplace_back(neighbor, batch[i]);
      }
    }
    RETURN_IF_ERROR(AddLinks(space, back_links, level, links, workers));
  }
  return absl::OkStatus();
}

absl::Status ConnectAll(const Space& space, Links& links,
                        const Workers& workers) {
  std::vector<bool> reached(links.size());
  Flood(links, links.entry(), reached);
  for (Node node = 0; node < links.size(); ++node) {
    if (reached[node]) continue;
    RETURN_IF_ERROR(workers.Check());
    // The nearest reached node, preferring one with room.
    Node host = kAbsent;
    for (const Candidate near :
         Walker::Local().Walk(space, links, Scorer(space, node),
                              {.width = Links::kBaseDegree,
                              .masked = node,
                              .seed = links.entry()})) {
      if (!reached[near.node()]) continue;
      const bool has_room = SpareSlot(links, near.node()) == kAbsent;
      if (host == kAbsent || has_room) host = near.node();
      if (has_room) break;
    }
    if (host == kAbsent) host = links.entry();
    // What a full host gives up stays reachable through the node.
    const Node displaced = std::exchange(SpareSlot(links, host), node);
    if (displaced != kAbsent &&
        !Contains(links.Neighbors(node, 0), displaced)) {
      SpareSlot(links, node) = displaced;
    }
    Flood(links, node, reached);
  }
  return absl::OkStatus();
}

}  // namespace nearbound
