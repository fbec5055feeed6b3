find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(faiss CONFIG REQUIRED)

add_executable(index_bench
  faiss_peer.cc main.cc native_peers.cc peer.cc quality.cc speed.cc upkeep.cc workload.cc)
target_link_libraries(index_bench PRIVATE
  absl::flags absl::flags_parse bench_support faiss highway nearbound_index OpenMP::OpenMP_CXX)
nearbound_expose_headers(index_bench)
# The peers get every advantage; the index under test is the portable build.
set_source_files_properties(native_peers.cc PROPERTIES COMPILE_OPTIONS "-O3;-march=native")
