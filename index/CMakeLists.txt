# Debian's Faiss expects GNU OpenMP's locks, and LLVM's runtime aborts on them.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(OpenMP_CXX_FLAGS -fopenmp=libgomp)
  set(OpenMP_CXX_LIB_NAMES gomp)
  set(OpenMP_gomp_LIBRARY gomp)
endif()

# Faiss's target names OpenMP's without finding it.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(faiss CONFIG REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_library(STEMMER stemmer REQUIRED)
find_package(pegtl CONFIG REQUIRED)
find_package(roaring CONFIG REQUIRED)

nearbound_library(nearbound_index
  SOURCES
    checkpoint.cc index.cc measure.cc merge_policy.cc mixing.cc ranking.cc recall_audit.cc search.cc
    segment.cc segment_builder.cc selection.cc state.cc state_snapshot.cc
    codes/codec.cc codes/codec_fit.cc codes/dot_codes.cc codes/kernels.cc codes/scorer.cc
    filter/binding.cc filter/columns.cc filter/field_key.cc filter/filter.cc filter/group_keys.cc
    filter/patch.cc filter/table.cc
    graph/faiss_graph.cc graph/graph_build.cc graph/links.cc graph/locality.cc graph/rewire.cc
    graph/saved_graph.cc graph/tuning.cc graph/walk.cc
    rows/ids.cc rows/pages.cc
    storage/section_file.cc storage/segment_folder.cc
    text/analyzer.cc text/bm25.cc text/columns.cc text/postings.cc
  PUBLIC nearbound_metric
  PRIVATE faiss highway ICU::uc ${STEMMER} OpenMP::OpenMP_CXX roaring::roaring taocpp::pegtl)
