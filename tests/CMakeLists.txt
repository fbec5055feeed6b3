find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Declares one GoogleTest program. Tests gain little from optimisation and take
# twice as long to compile with it.
function(nearbound_test target)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${target} ${ARG_SOURCES})
  target_compile_options(${target} PRIVATE -Og)
  target_link_libraries(${target} PRIVATE ${ARG_LIBRARIES} test_support GTest::gmock_main)
  nearbound_expose_headers(${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endfunction()

foreach(folder support base metric index training server client cli fuzz)
  add_subdirectory(${folder})
endforeach()

# Its test builds it against an installed copy. This tells clang-tidy its flags.
add_executable(consumer EXCLUDE_FROM_ALL packaging/consumer/main.cc)
target_link_libraries(consumer PRIVATE nearbound::client)
