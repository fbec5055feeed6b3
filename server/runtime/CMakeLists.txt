find_package(spdlog CONFIG REQUIRED)

nearbound_library(nearbound_runtime
  SOURCES log.cc machine.cc
  PUBLIC nearbound_base
  PRIVATE nlohmann_json::nlohmann_json protobuf::libprotobuf spdlog::spdlog)
