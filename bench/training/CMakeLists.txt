find_library(CSV_LIBRARY csv REQUIRED)

add_executable(training_bench data.cc main.cc measure.cc retrieval.cc speed.cc tables.cc)
target_link_libraries(training_bench PRIVATE
  absl::flags absl::flags_parse bench_support nearbound_training ${CSV_LIBRARY})
nearbound_expose_headers(training_bench)
