# libFuzzer comes with clang. Otherwise the targets are only declared, so that
# clang-tidy can check them.
foreach(parser backup filter graph model npy request)
  if(NEARBOUND_FUZZ)
    add_executable(${parser}_fuzz ${parser}_fuzz.cc)
    target_link_options(${parser}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${parser}_fuzz OBJECT EXCLUDE_FROM_ALL ${parser}_fuzz.cc)
  endif()
endforeach()

target_link_libraries(backup_fuzz PRIVATE nearbound_server nearbound_store test_support)
target_link_libraries(filter_fuzz PRIVATE nearbound_index)
target_link_libraries(graph_fuzz PRIVATE nearbound_index)
target_link_libraries(model_fuzz PRIVATE nearbound_metric)
target_link_libraries(npy_fuzz PRIVATE nearbound_files)
target_link_libraries(request_fuzz PRIVATE nearbound_proto nearbound_server)
