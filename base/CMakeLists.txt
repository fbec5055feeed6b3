nearbound_library(nearbound_base
  SOURCES fields.cc hash.cc memory_budget.cc thread_pool.cc timestamp.cc workers.cc
  PUBLIC absl::status absl::statusor absl::str_format absl::strings absl::function_ref
         absl::cleanup absl::core_headers absl::flat_hash_map absl::flat_hash_set absl::time Threads::Threads
  PRIVATE PkgConfig::xxhash)
