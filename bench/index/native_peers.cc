// The peers that are compiled for this very CPU.

#include <algorithm>
#include <limits>

#include "bench/index/peer.h"
#include "hnswlib/hnswlib.h"

namespace nearbound {
namespace {

class Hnswlib : public Peer {
 public:
  Hnswlib(size_t dimension, size_t m, bool dot) : m_(m) {
    if (dot) {
      space_ = std::make_unique<hnswlib::InnerProductSpace>(dimension);
    } else {
      space_ = std::make_unique<hnswlib::L2Space>(dimension);
    }
  }

  void Build(const Matrix& vectors) override {
    index_ = std::make_unique<Graph>(space_.get(), vectors.rows(), m_,
                                     /*ef_construction=*/200);
    std::fill_n(index_->data_level0_memory_, BaseBytes(), 0);
    UseHugePages();
    for (size_t i = 0; i < vectors.rows(); ++i)
      index_->addPoint(vectors.row(i).data(), i);
  }
  void Save(const std::string& path) override { index_->saveIndex(path); }
  void Load(const std::string& path) override {
    index_ = std::make_unique<Graph>(space_.get(), path);
  }
  void UseHugePages() override {
    CollapseToHugePages(index_->data_level0_memory_, BaseBytes());
  }

  bool SetEffort(size_t effort, size_t results) override {
    index_->setEf(effort);
    return effort >= results;
  }

  void Search(const float* query, size_t count, int64_t* rows) override {
    std::fill_n(rows, count, -1);
    for (auto found = index_->searchKnn(query, count); !found.empty();
         found.pop()) {
      rows[found.size() - 1] = found.top().second;
    }
  }

 private:
  using Graph = hnswlib::HierarchicalNSW<float>;

  size_t BaseBytes() const {
    return index_->max_elements_ * index_->size_data_per_element_;
  }

  std::unique_ptr<hnswlib::SpaceInterface<float>> space_;
  size_t m_;
  std::unique_ptr<Graph> index_;
};

}  // namespace

std::unique_ptr<Peer> MakeHnswlib(size_t dimension, size_t m, bool dot) {
  return std::make_unique<Hnswlib>(dimension, m, dot);
}

size_t FloatScan(const Matrix& vectors, const float* query) {
  size_t best = 0;
  float least = std::numeric_limits<float>::infinity();
  hnswlib::L2Space space(vectors.columns);
  const auto distance = space.get_dist_func();
  const size_t rows = vectors.rows();
  for (size_t row = 0; row < rows; ++row) {
    const float sum =
        distance(query, vectors.row(row).data(), &vectors.columns);
    if (sum >= least) continue;
    least = sum;
    best = row;
  }
  return best;
}

}  // namespace nearbound
