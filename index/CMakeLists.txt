# Debian's Faiss expects GNU OpenMP's locks, and LLVM's runtime aborts on them.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(OpenMP_CXX_FLAGS -fopenmp=libgomp)
  set(OpenMP_CXX_LIB_NAMES gomp)
  set(OpenMP_gomp_LIBRARY gomp)
endif()

# Faiss's target names OpenMP's without finding it.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(faiss CONFIG REQUIRED)
find_package(pegtl CONFIG REQUIRED)
find_package(roaring CONFIG REQUIRED)

nearbound_library(nearbound_index
  SOURCES codec.cc codec_fit.cc column.cc faiss_graph.cc field_key.cc filter.cc graph_build.cc
          index.cc kernels.cc links.cc locality.cc measure.cc pages.cc ranking.cc rewire.cc
          saved_graph.cc search.cc segment.cc state.cc state_snapshot.cc table.cc tuning.cc walk.cc
  PUBLIC nearbound_metric
  PRIVATE absl::hash faiss highway OpenMP::OpenMP_CXX roaring::roaring taocpp::pegtl)
