# Of base/ it uses only the status macros, so an installed copy does without.
nearbound_library(nearbound_client
  SOURCES client.cc connection.cc tokens.cc
  PUBLIC nearbound_proto absl::status absl::statusor absl::time
  PRIVATE gRPC::grpc++ absl::str_format absl::strings $<BUILD_INTERFACE:nearbound_base>)
add_library(nearbound::client ALIAS nearbound_client)
