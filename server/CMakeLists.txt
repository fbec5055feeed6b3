find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
find_package(ZLIB REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)

foreach(folder runtime store engine)
  add_subdirectory(${folder})
endforeach()

nearbound_library(nearbound_server
  SOURCES
    background.cc dispatcher.cc endpoint.cc keys.cc metrics.cc server.cc traffic.cc
    training_messages.cc
    backup/framing.cc backup/restorer.cc backup/writer.cc
    calls/backups.cc calls/collections.cc calls/context.cc calls/evaluation.cc calls/items.cc
    calls/jobs.cc calls/judgements.cc calls/models.cc calls/neighborhoods.cc calls/points.cc calls/queries.cc
    calls/request_arena.cc
    grpc/grpc_call.cc grpc/grpc_server.cc grpc/health.cc grpc/http2_session.cc
    grpc/reflection.cc grpc/routes.cc grpc/wire.cc
    jobs/examples.cc jobs/lease.cc jobs/queue.cc jobs/trainer.cc
  PUBLIC nearbound_runtime
  PRIVATE nearbound_engine nearbound_proto nearbound_training
          absl::node_hash_map nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::nghttp2
          prometheus-cpp::core ZLIB::ZLIB)

protobuf_generate(TARGET nearbound_server
  PROTOS backup/backup_record.proto grpc/health.proto grpc/reflection.proto
  IMPORT_DIRS . ../proto PROTOC_OUT_DIR ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(nearbound_server SYSTEM
  PUBLIC ${CMAKE_CURRENT_BINARY_DIR} PRIVATE ${ASIO_INCLUDE_DIR})

add_subdirectory(http)
