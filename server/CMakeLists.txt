find_package(OpenSSL REQUIRED COMPONENTS Crypto SSL)
find_package(ZLIB REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET gnutls)

foreach(folder runtime store engine embed)
  add_subdirectory(${folder})
endforeach()

nearbound_library(nearbound_server
  SOURCES
    authenticator.cc call_limits.cc client_errors.cc tls.cc
    background.cc dispatcher.cc endpoint.cc grants.cc keys.cc metrics.cc server.cc
    training_messages.cc
    backup/framing.cc backup/restorer.cc backup/writer.cc
    calls/aliases.cc calls/backups.cc calls/classify.cc calls/collections.cc calls/compare.cc calls/context.cc
    calls/duplicates.cc calls/evaluation.cc calls/feedback.cc calls/items.cc calls/jobs.cc calls/judgements.cc calls/models.cc
    calls/neighborhoods.cc calls/points.cc calls/replies.cc calls/request_arena.cc calls/request_texts.cc
    calls/search.cc calls/target.cc
    copy/comparison.cc copy/items.cc copy/job.cc copy/supervision.cc
    duplicates/candidates.cc duplicates/clustering.cc duplicates/job.cc duplicates/matcher.cc
    grpc/codec.cc grpc/credentials.cc grpc/grpc_call.cc grpc/grpc_server.cc grpc/health.cc grpc/listener.cc
    grpc/pollers.cc grpc/read_queue.cc
    jobs/examples.cc jobs/keywords.cc jobs/lease.cc jobs/queue.cc jobs/runner.cc jobs/searches.cc jobs/trainer.cc jobs/votes.cc
    trials/feedback_log.cc trials/questions.cc trials/token.cc trials/trial.cc
  PUBLIC nearbound_runtime
  PRIVATE nearbound_embed nearbound_engine nearbound_proto nearbound_training
          absl::flat_hash_set absl::synchronization gRPC::grpc++ gRPC::grpc++_reflection
          nlohmann_json::nlohmann_json OpenSSL::Crypto OpenSSL::SSL PkgConfig::gnutls prometheus-cpp::core
          ZLIB::ZLIB)

protobuf_generate(TARGET nearbound_server
  PROTOS backup/backup_record.proto grpc/health.proto
  IMPORT_DIRS . ../proto PROTOC_OUT_DIR ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(nearbound_server SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(http)
