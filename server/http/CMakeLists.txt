# Global, because the target that links them is declared in the folder above.
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd>=0.9.75)
find_package(simdjson CONFIG REQUIRED GLOBAL)

add_subdirectory(../web ${PROJECT_BINARY_DIR}/server/web)

target_sources(nearbound_server PRIVATE
  guards.cc http_call.cc http_server.cc json_large_numbers.cc json_metadata.cc json_parser.cc json_place.cc
  json_printer.cc reply.cc router.cc traffic.cc)
target_link_libraries(nearbound_server PRIVATE
  nearbound_web nlohmann_json::nlohmann_json PkgConfig::microhttpd simdjson::simdjson)
