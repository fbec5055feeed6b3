#include "server/grpc/reflection.h"

#include <google/protobuf/descriptor.pb.h>

#include <set>

#include "grpc/reflection.pb.h"

namespace nearbound {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;
using Request = grpc::reflection::v1::ServerReflectionRequest;
using Reply = grpc::reflection::v1::ServerReflectionResponse;

// Adds `file` first, and then all that it imports.
void AddFile(const FileDescriptor& file, std::set<const FileDescriptor*>& added,
             Reply& reply) {
  if (!added.insert(&file).second) return;
  google::protobuf::FileDescriptorProto description;
  file.CopyTo(&description);
  file.CopyJsonNameTo(&description);
  reply.mutable_file_descriptor_response()->add_file_descriptor_proto(
      description.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i) {
    AddFile(*file.dependency(i), added, reply);
  }
}

Reply ReplyTo(const Request& request,
              const std::vector<std::string>& services) {
  const DescriptorPool& pool = *DescriptorPool::generated_pool();
  Reply reply;
  reply.set_valid_host(request.host());
  *reply.mutable_original_request() = request;
  const std::string& type = request.all_extension_numbers_of_type();
  const FileDescriptor* file =
      request.has_file_by_filename()
          ? pool.FindFileByName(request.file_by_filename())
          : pool.FindFileContainingSymbol(request.file_containing_symbol());
  if (request.has_list_services()) {
    for (const std::string& service : services) {
      reply.mutable_list_services_response()->add_service()->set_name(service);
    }
  } else if (file != nullptr) {
    std::set<const FileDescriptor*> added;
    AddFile(*file, added, reply);
  } else if (pool.FindMessageTypeByName(type) != nullptr) {
    // The API has no extensions.
    reply.mutable_all_extension_numbers_response()->set_base_type_name(type);
  } else {
    auto& error = *reply.mutable_error_response();
    error.set_error_code(static_cast<int>(absl::StatusCode::kNotFound));
    error.set_error_message("this server has no such file or symbol");
  }
  return reply;
}

}  // namespace

Responder Reflection(std::vector<std::string> services) {
  return [services = std::move(services)](GrpcCall& call) {
    while (call.readable() && call.writable()) {
      Request request;
      const absl::StatusOr<bool> more = call.Read(request);
      if (!more.ok() || !*more) return call.Finish(more.status(), nullptr);
      call.Write(ReplyTo(request, services)).IgnoreError();  // Read tells next.
    }
  };
}

}  // namespace nearbound
