find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)

nearbound_library(nearbound_server
  SOURCES
    background.cc dispatcher.cc endpoint.cc keys.cc metrics.cc server.cc traffic.cc
    training_messages.cc
    backup/framing.cc backup/restorer.cc backup/writer.cc
    calls/backups.cc calls/collections.cc calls/context.cc calls/evaluation.cc calls/items.cc
    calls/jobs.cc calls/judgements.cc calls/models.cc calls/neighborhoods.cc calls/points.cc calls/queries.cc
    calls/request_arena.cc calls/validation.cc
    catalog/catalog.cc catalog/collection.cc catalog/follower.cc catalog/metadata_cache.cc
    catalog/models.cc catalog/records.cc
    grpc/grpc_call.cc grpc/grpc_server.cc grpc/health.cc grpc/http2_session.cc
    grpc/reflection.cc grpc/routes.cc grpc/wire.cc
    jobs/examples.cc jobs/lease.cc jobs/queue.cc jobs/trainer.cc
    runtime/log.cc runtime/machine.cc runtime/runtime.cc
    store/collections.cc store/connection.cc store/graph_cache.cc store/items.cc store/jobs.cc
    store/judgements.cc store/models.cc store/postgres.cc store/requests.cc store/schema.cc
    store/sqlite.cc store/store.cc store/sweep.cc
  PUBLIC nearbound_base
  PRIVATE nearbound_index nearbound_metric nearbound_proto nearbound_training
          absl::node_hash_map nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::nghttp2
          PostgreSQL::PostgreSQL prometheus-cpp::core spdlog::spdlog SQLite::SQLite3 ZLIB::ZLIB)

protobuf_generate(TARGET nearbound_server
  PROTOS backup/backup_record.proto grpc/health.proto grpc/reflection.proto
  IMPORT_DIRS . ../proto PROTOC_OUT_DIR ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(nearbound_server SYSTEM
  PUBLIC ${CMAKE_CURRENT_BINARY_DIR} PRIVATE ${ASIO_INCLUDE_DIR})

add_subdirectory(http)
