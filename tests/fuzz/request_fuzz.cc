// Reads arbitrary bytes as a request in JSON.

#include <cstdint>
#include <cstdlib>

#include "nearbound/v1/nearbound.pb.h"
#include "server/http/json_parser.h"
#include "server/http/json_printer.h"

namespace nearbound {
namespace {

template <typename Request>
void Try(std::string_view bytes) {
  if (Request request; ParseJson(bytes, request).ok()) {
    // Whatever is accepted can be printed and read again.
    Request again;
    if (!ParseJson(JsonLine(request), again).ok()) std::abort();
  }
}

}  // namespace
}  // namespace nearbound

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace v1 = nearbound::v1;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  nearbound::Try<v1::UpsertItemsRequest>(bytes);
  nearbound::Try<v1::UpdateItemsRequest>(bytes);
  nearbound::Try<v1::SearchRequest>(bytes);
  nearbound::Try<v1::TrainRequest>(bytes);
  nearbound::Try<v1::RestoreRequest>(bytes);
  return 0;
}
