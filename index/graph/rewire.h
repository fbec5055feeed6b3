// Changes to links that exist, which Faiss has no calls for.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/codes/space.h"
#include "index/graph/links.h"

namespace nearbound {

// The links of `old` between the nodes of `space`. `successors` gives each old
// node's new number, none twice, or kAbsent. A link to a lost node goes to one
// of that node's neighbours instead. Nodes that succeed none have no links.
absl::StatusOr<Links> CarryLinks(const Links& old,
                                 std::span<const Node> successors,
                                 const Space& space, const Workers& workers);

// Chooses the neighbours of `nodes` afresh on one level, from their present
// ones and a walk of the given width, and links those back. The result does not
// depend on the number of threads.
absl::Status Polish(const Space& space, std::span<const Node> nodes, int level,
                    size_t width, Links& links, const Workers& workers);

// Adds base links until every node can be reached from the entry.
absl::Status ConnectAll(const Space& space, Links& links,
                        const Workers& workers);

}  // namespace nearbound
