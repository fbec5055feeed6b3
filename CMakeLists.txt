cmake_minimum_required(VERSION 3.25)
project(nearbound VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Similarity-search server that learns its distance")

option(NEARBOUND_TESTS "Build the tests" ON)
option(NEARBOUND_BENCHMARKS "Build the benchmarks" OFF)
option(NEARBOUND_WERROR "Treat compiler warnings as errors" OFF)
option(NEARBOUND_FUZZ "Build the fuzzers; needs clang" OFF)
set(NEARBOUND_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Folder.cmake)

foreach(folder base metric index training proto server client cli)
  add_subdirectory(${folder})
endforeach()

include(cmake/Install.cmake)

if(NEARBOUND_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(NEARBOUND_BENCHMARKS)
  add_subdirectory(bench)
endif()
