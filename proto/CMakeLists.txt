set(generated ${CMAKE_CURRENT_BINARY_DIR})
set(messages collections items judgements models nearbound search training)
list(TRANSFORM messages REPLACE ".+" "nearbound/v1/\\0.proto")

# The messages and the service's descriptor, which is all that the server needs.
add_library(nearbound_proto STATIC)
protobuf_generate(TARGET nearbound_proto PROTOS ${messages} IMPORT_DIRS . PROTOC_OUT_DIR ${generated})
target_include_directories(nearbound_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(nearbound_proto PUBLIC protobuf::libprotobuf)
target_compile_options(nearbound_proto PRIVATE -w)

# The generated client stub.
add_library(nearbound_grpc STATIC)
protobuf_generate(TARGET nearbound_grpc PROTOS nearbound/v1/nearbound.proto IMPORT_DIRS .
  PROTOC_OUT_DIR ${generated} LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
target_link_libraries(nearbound_grpc PUBLIC nearbound_proto gRPC::grpc++)
target_compile_options(nearbound_grpc PRIVATE -w)
