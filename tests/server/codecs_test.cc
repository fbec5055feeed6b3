// Holds the HTTP front end's JSON against protobuf's own, on random messages.

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "nearbound/v1/nearbound.pb.h"
#include "server/http/json_parser.h"
#include "server/http/json_printer.h"

namespace nearbound {
namespace {

namespace util = google::protobuf::util;
using google::protobuf::FieldDescriptor;
using Random = std::mt19937_64;

std::string RandomText(Random& random) {
  const char* const pieces[] = {"a", "\"", "\\", "\n", "\x7f", "é", "😀", " "};
  std::string text;
  while (random() % 4 != 0) text += pieces[random() % std::size(pieces)];
  return text;
}

template <typename Real, typename Bits>
Real RandomReal(Random& random) {
  const Real value = std::bit_cast<Real>(static_cast<Bits>(random()));
  return std::isnormal(value) ? value : INFINITY;
}

void Fill(Message& message, Random& random);

void AddValue(Message& to, const FieldDescriptor* field, Random& random) {
  const auto& r = *to.GetReflection();
#define STORE(Type, value)                              \
  field->is_repeated() ? r.Add##Type(&to, field, value) \
                       : r.Set##Type(&to, field, value)
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return STORE(Int32, random());
    case FieldDescriptor::CPPTYPE_UINT32:
      return STORE(UInt32, random());
    case FieldDescriptor::CPPTYPE_INT64:
      return STORE(Int64, random());
    case FieldDescriptor::CPPTYPE_UINT64:
      return STORE(UInt64, random());
    case FieldDescriptor::CPPTYPE_FLOAT:
      return STORE(Float, (RandomReal<float, uint32_t>(random)));
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return STORE(Double, (RandomReal<double, uint64_t>(random)));
    case FieldDescriptor::CPPTYPE_BOOL:
      return STORE(Bool, random() % 2);
    case FieldDescriptor::CPPTYPE_ENUM:
      return STORE(EnumValue, random() % 8);
    case FieldDescriptor::CPPTYPE_STRING:
      return STORE(String, RandomText(random));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return Fill(field->is_repeated() ? *r.AddMessage(&to, field)
                                       : *r.MutableMessage(&to, field),
                  random);
  }
#undef STORE
}

void Fill(Message& message, Random& random) {
  const auto& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    // One entry for a map, whose keys must differ, and both halves of that.
    const int most =
        type.field(i)->is_repeated() && !type.field(i)->is_map() ? 2 : 1;
    int count = type.options().map_entry() ? 1 : random() % (most + 1);
    while (count-- > 0) AddValue(message, type.field(i), random);
  }
}

std::vector<std::unique_ptr<Message>> RandomMessages() {
  Random random(1);
  std::vector<std::unique_ptr<Message>> messages;
  const auto& service = *v1::BackupRequest::descriptor()->file()->service(0);
  for (int i = 0; i < 10 * service.method_count(); ++i) {
    const auto& method = *service.method(i % service.method_count());
    for (const auto* type : {method.input_type(), method.output_type()}) {
      messages.emplace_back(
          google::protobuf::MessageFactory::generated_factory()
              ->GetPrototype(type)
              ->New());
      Fill(*messages.back(), random);
    }
  }
  return messages;
}

TEST(Json, AgreesWithProtobufInBothDirections) {
  for (const auto& message : RandomMessages()) {
    const std::string ours = JsonLine(*message);
    std::string theirs;
    ASSERT_TRUE(util::MessageToJsonString(*message, &theirs).ok());
    const std::unique_ptr<Message> read(message->New());
    ASSERT_TRUE(util::JsonStringToMessage(ours, read.get()).ok()) << ours;
    EXPECT_TRUE(util::MessageDifferencer::Equals(*message, *read)) << ours;
    for (const std::string& text : {ours, theirs}) {
      read->Clear();
      ASSERT_EQ(ParseJson(text, *read), absl::OkStatus()) << text;
      EXPECT_TRUE(util::MessageDifferencer::Equals(*message, *read)) << text;
    }
  }
}

TEST(Json, TakesAWholeNumberInAnyFormAndNoOther) {
  const auto k = [](const std::string& text) {
    v1::SearchRequest request;
    return ParseJson("{\"k\": " + text + "}", request).ok() ? request.k() : -1;
  };
  for (const char* text : {"10", "\"10\"", "10.0", "1e1"})
    EXPECT_EQ(k(text), 10);
  for (const char* text : {"10.5", "\"ten\"", "\"\"", "true", "4294967306",
                           "1e30", "\"NaN\"", "[10]"}) {
    EXPECT_EQ(k(text), -1) << text;
  }
}

}  // namespace
}  // namespace nearbound
