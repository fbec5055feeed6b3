// The HTTP front end's JSON: against protobuf's own, and where it is plainer.

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <random>

#include "nearbound/v1/nearbound.pb.h"
#include "server/http/json_parser.h"
#include "server/http/json_printer.h"
#include "tests/support/support.h"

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

v1::Value RandomValue(Random& random) {
  v1::Value value;
  switch (random() % 8) {
    case 0:
      value.set_string_value(RandomText(random));
      break;
    case 1:
      value.set_int_value(random());
      break;
    case 2:
      value.set_double_value(
          std::min(RandomReal<double, uint64_t>(random), 1e308));
      break;
    case 3:  // Whole, and of any size up to beyond an integer's.
      value.set_double_value(
          std::ldexp(static_cast<int32_t>(random()), random() % 48));
      break;
    case 4:
      value.set_bool_value(random() % 2);
      break;
    case 5:
      value.set_timestamp_value(random() % 2 ? "2024-02-29"
                                             : "1969-12-31T23:59:59.5Z");
      break;
    case 6:
      value.mutable_list_value();
      while (random() % 3)
        value.mutable_list_value()->add_values(RandomText(random));
      break;
    default:
      do {
        value.mutable_int_list_value()->add_values(random());
      } while (random() % 3);
  }
  return value;
}

// Whether messages get Values and Vectors, which protobuf writes otherwise.
enum class Plain { kWithout, kWith };

void Fill(Message& message, Plain plain, Random& random);

void AddValue(Message& to, const FieldDescriptor* field, Plain plain,
              Random& random) {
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
                  plain, random);
  }
#undef STORE
}

void Fill(Message& message, Plain plain, Random& random) {
  const auto& type = *message.GetDescriptor();
  if (&type == v1::Value::descriptor())
    return message.CopyFrom(RandomValue(random));
  for (int i = 0; i < type.field_count(); ++i) {
    if (const auto* inner = type.field(i)->message_type();
        plain == Plain::kWithout &&
        (type.field(i)->is_map() || inner == v1::Value::descriptor() ||
         inner == v1::Vector::descriptor())) {
      continue;
    }
    // One entry for a map, whose keys must differ, and both halves of that.
    const int most =
        type.field(i)->is_repeated() && !type.field(i)->is_map() ? 2 : 1;
    int count = type.options().map_entry() ? 1 : random() % (most + 1);
    while (count-- > 0) AddValue(message, type.field(i), plain, random);
  }
}

std::vector<std::unique_ptr<Message>> RandomMessages(Plain plain) {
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
      Fill(*messages.back(), plain, random);
    }
  }
  return messages;
}

TEST(Json, AgreesWithProtobufInBothDirections) {
  for (const auto& message : RandomMessages(Plain::kWithout)) {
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

TEST(Json, EveryMessageReadsBackTheSame) {
  for (const auto& message : RandomMessages(Plain::kWith)) {
    const std::string text = JsonLine(*message);
    const std::unique_ptr<Message> read(message->New());
    ASSERT_OK(ParseJson(text, *read)) << text;
    EXPECT_TRUE(util::MessageDifferencer::Equals(*message, *read)) << text;
  }
}

TEST(Json, EveryValueReadsBackAsItsOwnKind) {
  Random random(2);
  for (int i = 0; i < 5000; ++i) {
    const v1::Value value = RandomValue(random);
    v1::Value read;
    ASSERT_OK(ParseJson(JsonLine(value), read)) << JsonLine(value);
    ASSERT_EQ(read.DebugString(), value.DebugString());
  }
}

// As JavaScript writes a double below 1e21: its shortest digits, then zeros.
std::string WithoutExponent(double whole) {
  char text[32];
  std::string digits(text, std::to_chars(text, std::end(text), whole,
                                         std::chars_format::scientific)
                               .ptr);
  const size_t e = digits.find('e');
  const int length = std::stoi(digits.substr(e + 1)) + (whole < 0 ? 2 : 1);
  digits.erase(e);
  std::erase(digits, '.');
  digits.resize(length, '0');
  return digits;
}

TEST(Json, ALargeWholeNumberIsADoubleUnlessThatWouldRoundIt) {
  Random random(3);
  for (int i = 0; i < 2000; ++i) {
    const double whole =
        std::ldexp(std::uniform_real_distribution(1.001, 2.0)(random),
                   63 + i % 6) *
        (i % 5 ? 1 : -1);
    std::string exact = absl::StrFormat("%.0f", whole);
    v1::Value read;
    for (const std::string& text : {exact, WithoutExponent(whole)}) {
      ASSERT_OK(ParseJson(text, read)) << text;
      ASSERT_EQ(read.double_value(), whole) << text;
    }
    ++exact.back();  // It was even.
    ASSERT_TRUE(FailsWith(ParseJson(exact, read),
                          absl::StatusCode::kInvalidArgument, "would round"))
        << exact;
  }
}

TEST(Json, DigitsInStringsAreNoNumbers) {
  v1::Item item;
  ASSERT_OK(ParseJson(
      R"({"id": "\"123456789012345678901\\", "metadata": {"n": 100000000000000000000}})",
      item));
  EXPECT_EQ(item.id(), R"("123456789012345678901\)");
  EXPECT_EQ(item.metadata().at("n").double_value(), 1e20);
}

TEST(Json, ANullInAnUpdateUnsetsItsField) {
  v1::UpdateItemsRequest request;
  ASSERT_OK(ParseJson(
      R"({"set": {"a": null, "b": {"c": null, "d": 1}}, "unset": ["e"]})",
      request));
  EXPECT_THAT(request.unset(), testing::ElementsAre("a", "b.c", "e"));
  EXPECT_EQ(request.set().size(), 1);
  EXPECT_EQ(request.set().at("b.d").int_value(), 1);
}

TEST(Json, NestedNamesCannotMultiplyARequest) {
  std::string text = R"({"metadata": {")" + std::string(10'000, 'n') + "\": {";
  for (int i = 0; i < 1000; ++i) text += absl::StrFormat("\"%d\": 0,", i);
  text.back() = '}';
  v1::Item item;
  EXPECT_TRUE(FailsWith(ParseJson(text + "}}", item),
                        absl::StatusCode::kInvalidArgument,
                        "shorten the names"));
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
