// Where the graph meets Faiss.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "base/workers.h"
#include "faiss/impl/DistanceComputer.h"
#include "faiss/impl/HNSW.h"
#include "index/codes/space.h"
#include "index/graph/links.h"

namespace nearbound {

// Gives Faiss the scores of our codes. One serves one thread.
class CodeComputer : public faiss::DistanceComputer {
 public:
  explicit CodeComputer(const Space& space)
      : space_(space), encoded_(space.codec().code_size()) {}

  void set_query(const float* vector) override {
    space_.codec().Encode(vector, encoded_.data());
    query_ = encoded_.data();
  }
  void set_query_node(Node node) { query_ = space_.code(node); }

  float operator()(int64_t node) override { return space_.Score(query_, node); }
  float symmetric_dis(int64_t a, int64_t b) override {
    return space_.Score(space_.code(a), b);
  }

 private:
  const Space& space_;
  std::vector<uint8_t> encoded_;
  const uint8_t* query_ = nullptr;
};

// The same graph in Faiss's form.
faiss::HNSW ToFaiss(const Links& links);

// Has Faiss link `nodes`, which have no links yet, into the graph. It is
// fastest if nodes that are near each other in space are near in the list.
absl::Status InsertNodes(const Space& space, std::span<const Node> nodes,
                         Links& links, const Workers& workers);

}  // namespace nearbound
