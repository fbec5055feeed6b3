# Installed for find_package(nearbound). Defines nearbound::client.

include(CMakeFindDependencyMacro)

find_dependency(absl CONFIG)
# Debian's Protocol Buffers has no config file, and must be found before gRPC.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf MODULE)
endif()
find_dependency(gRPC CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/nearbound-targets.cmake)
