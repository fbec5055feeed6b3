find_package(CURL REQUIRED)
find_package(simdjson CONFIG REQUIRED)

nearbound_library(nearbound_embed
  SOURCES embedders.cc endpoint.cc http_client.cc letters.cc settings.cc
  PUBLIC nearbound_engine nearbound_proto
  PRIVATE CURL::libcurl nlohmann_json::nlohmann_json simdjson::simdjson)
