#include "index/state.h"

#include <algorithm>

namespace nearbound {

bool State::NeedsLinking() const {
  if (!graph) return table.live_count() >= kMinGraphRows;
  // Linking copies the graph, so the batch grows with it. Scanning this many
  // codes adds about a tenth to a search.
  return tail_size() > std::max<size_t>(128, graph->row_count() / 1024);
}

bool State::NeedsCompaction() const {
  return table.dead_count() > std::max<size_t>(64, table.live_count() / 5);
}

bool State::NeedsRefit() const {
  return graph && graph->drift + tail_size() > graph->fitted_rows / 5;
}

}  // namespace nearbound
