# Libraries that several folders use. A folder finds those that are its alone.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# Debian's Protocol Buffers has no config file, and must be found before gRPC.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf MODULE REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)

# Every file that includes Highway must agree on the set of targets. Each one
# compiles the kernels again, and SSSE3 without SSE4 is long gone.
find_package(hwy CONFIG REQUIRED)
add_library(highway INTERFACE)
target_link_libraries(highway INTERFACE hwy::hwy)
target_compile_definitions(highway INTERFACE HWY_WANT_AVX3_DL HWY_DISABLED_TARGETS=HWY_SSSE3)
