set(generated ${CMAKE_CURRENT_BINARY_DIR})
set(messages collections duplicates feedback items judgements models nearbound search training)
list(TRANSFORM messages REPLACE ".+" "nearbound/v1/\\0.proto")

# The messages and the service's descriptor. The server and the client both work from those, without a stub.
add_library(nearbound_proto STATIC)
protobuf_generate(TARGET nearbound_proto PROTOS ${messages} IMPORT_DIRS . PROTOC_OUT_DIR ${generated})
target_include_directories(nearbound_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(nearbound_proto PUBLIC protobuf::libprotobuf)
target_compile_options(nearbound_proto PRIVATE -w)
