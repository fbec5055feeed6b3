#include "absl/strings/str_cat.h"
#include "bench/index/peer.h"
#include "faiss/IndexHNSW.h"
#include "faiss/IndexIVF.h"
#include "faiss/index_factory.h"
#include "faiss/index_io.h"
#include "faiss/utils/utils.h"

namespace nearbound {
namespace {

class Faiss : public Peer {
 public:
  Faiss(size_t dimension, const std::string& factory, bool dot)
      : index_(faiss::index_factory(
            dimension, factory.c_str(),
            dot ? faiss::METRIC_INNER_PRODUCT : faiss::METRIC_L2)) {}

  void Build(const Matrix& vectors) override {
    if (auto* hnsw = As<faiss::IndexHNSW>()) hnsw->hnsw.efConstruction = 200;
    if (auto* ivf = As<faiss::IndexIVF>()) ivf->cp.max_points_per_centroid = 64;
    index_->train(vectors.rows(), vectors.values.data());
    index_->add(vectors.rows(), vectors.values.data());
  }
  void Save(const std::string& path) override {
    faiss::write_index(index_.get(), path.c_str());
  }
  void Load(const std::string& path) override {
    index_.reset(faiss::read_index(path.c_str()));
  }

  // Inverted lists are read in sequence, and gain nothing.
  void UseHugePages() override {
    if (auto* hnsw = As<faiss::IndexHNSW>()) {
      const auto& links = hnsw->hnsw.neighbors;
      const auto& codes =
          dynamic_cast<faiss::IndexFlatCodes&>(*hnsw->storage).codes;
      CollapseToHugePages(links.data(), links.size() * sizeof(int));
      CollapseToHugePages(codes.data(), codes.size());
    }
  }

  bool SetEffort(size_t effort, size_t results) override {
    if (auto* hnsw = As<faiss::IndexHNSW>()) {
      hnsw->hnsw.efSearch = effort;
      return 2 * effort >= results;
    }
    auto& ivf = dynamic_cast<faiss::IndexIVF&>(*index_);
    ivf.nprobe = effort;
    return effort <= ivf.nlist;
  }

  void Search(const float* query, size_t count, int64_t* rows) override {
    distances_.resize(count);
    index_->search(1, query, count, distances_.data(), rows);
  }

 private:
  template <typename Kind>
  Kind* As() const {
    return dynamic_cast<Kind*>(index_.get());
  }

  std::unique_ptr<faiss::Index> index_;
  std::vector<float> distances_;
};

}  // namespace

std::unique_ptr<Peer> MakeFaiss(size_t dimension, const std::string& factory,
                                bool dot) {
  return std::make_unique<Faiss>(dimension, factory, dot);
}

std::string FaissBuildName() {
  return absl::StrCat(FAISS_VERSION_MAJOR, ".", FAISS_VERSION_MINOR, ".",
                      FAISS_VERSION_PATCH, " ", faiss::get_compile_options());
}

}  // namespace nearbound
