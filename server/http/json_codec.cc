#include "server/http/json_codec.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/json_options.h"
#include "base/status.h"

namespace nearbound {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using Json = nlohmann::json;

// Two bytes can be a value, and each costs protobuf's parser far more time and
// memory than that. 64 MiB of real vectors hold fewer than this.
constexpr int kMaxValues = 8'000'000;

// Errors quote the request, which can be one token of 64 MiB.
std::string Shortened(const std::string& text, size_t limit) {
  return text.size() <= limit ? text : text.substr(0, limit) + "...";
}

std::string FieldNames(const Descriptor& type) {
  std::vector<std::string> names(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) names[i] = type.field(i)->name();
  return absl::StrJoin(names, ", ");
}

const FieldDescriptor* FindField(const Descriptor& type,
                                 const std::string& name) {
  const FieldDescriptor* field = type.FindFieldByName(name);
  return field != nullptr ? field : type.FindFieldByCamelcaseName(name);
}

// Checks that a document has the shape of a message. Protobuf's own parser
// drops a null from a list, flattens nested lists and joins a repeated key, any
// of which would silently move a vector's values. Scalars are left to it.
class ShapeCheck final : public Json::json_sax_t {
 public:
  explicit ShapeCheck(const Descriptor& root) : root_(root) {}

  const absl::Status& failure() const { return failure_; }

  bool null() override { return Value(Shape::kNull); }
  bool boolean(bool) override { return Value(Shape::kScalar); }
  bool number_integer(int64_t) override { return Value(Shape::kScalar); }
  bool number_unsigned(uint64_t) override { return Value(Shape::kScalar); }
  bool number_float(double, const std::string&) override {
    return Value(Shape::kScalar);
  }
  bool string(std::string&) override { return Value(Shape::kScalar); }
  bool binary(Json::binary_t&) override { return Value(Shape::kScalar); }
  bool start_object(size_t) override { return Value(Shape::kMessage); }
  bool start_array(size_t) override { return Value(Shape::kList); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(std::string& name) override {
    Level& level = levels_.back();
    level.key = name;
    if (level.shape == Shape::kMessage) {
      level.field = FindField(*level.type, name);
      if (level.field == nullptr) {
        return Refuse("is not a field; the fields here are " +
                      FieldNames(*level.type));
      }
      name = level.field->name();
    }
    return level.seen.insert(name).second || Refuse("is given twice");
  }

  bool parse_error(size_t, const std::string&,
                   const Json::exception& error) override {
    const std::string what = error.what();  // "[an identifier] the reason"
    failure_ = InvalidArgument("the request is not valid JSON: %s.",
                               Shortened(what.substr(what.find(' ') + 1), 300));
    return false;
  }

 private:
  enum class Shape { kNull, kScalar, kList, kMap, kMessage };

  // An open object or list.
  struct Level {
    Shape shape;
    const Descriptor* type;        // Of a message.
    const FieldDescriptor* field;  // Describes the value that comes next.
    int index = -1;
    std::string key;
    std::set<std::string> seen;
  };

  Level Expected() const {
    if (levels_.empty()) return {Shape::kMessage, &root_};
    const FieldDescriptor* field = levels_.back().field;
    if (levels_.back().shape == Shape::kMessage) {
      if (field->is_map()) {
        return {Shape::kMap, nullptr, field->message_type()->map_value()};
      }
      if (field->is_repeated()) return {Shape::kList, nullptr, field};
    }
    const Descriptor* type = field->message_type();
    return {type != nullptr ? Shape::kMessage : Shape::kScalar, type};
  }

  // Objects all come as kMessage, since a map looks the same.
  bool Value(Shape found) {
    if (++values_ > kMaxValues) {
      failure_ = InvalidArgument(
          "a JSON request may hold %d values. Send smaller batches.",
          kMaxValues);
      return false;
    }
    if (!levels_.empty()) {
      ++levels_.back().index;
      const bool unsets_field =
          found == Shape::kNull && levels_.back().shape == Shape::kMessage;
      if (unsets_field) return true;
    }
    Level expected = Expected();
    const bool is_map =
        found == Shape::kMessage && expected.shape == Shape::kMap;
    if (found != expected.shape && !is_map) {
      return Refuse(
          (found == Shape::kNull ? "is null, but must be " : "must be ") +
          Describe(expected));
    }
    if (found != Shape::kScalar) levels_.push_back(std::move(expected));
    return true;
  }

  bool Close() {
    levels_.pop_back();
    return true;
  }

  static std::string Describe(const Level& level) {
    if (level.shape == Shape::kList) return "a list, in [ ]";
    if (level.shape == Shape::kMap) return "an object, in { }";
    if (level.shape == Shape::kScalar) return "a single value";
    return "an object, in { }, whose fields can be " + FieldNames(*level.type);
  }

  bool Refuse(const std::string& reason) {
    std::string place;
    for (const Level& level : levels_) {
      if (level.shape == Shape::kList) {
        absl::StrAppendFormat(&place, "[%d]", level.index);
      } else {
        place += (place.empty() ? "" : ".") + Shortened(level.key, 64);
      }
    }
    failure_ = InvalidArgument("%s %s.",
                               levels_.empty() ? "the request" : place, reason);
    return false;
  }

  const Descriptor& root_;
  std::vector<Level> levels_;
  int values_ = 0;
  absl::Status failure_;
};

}  // namespace

absl::Status ParseJson(const std::string& json, Message& message) {
  ShapeCheck check(*message.GetDescriptor());
  if (!Json::sax_parse(json, &check)) return check.failure();
  const auto status =
      google::protobuf::util::JsonStringToMessage(json, &message);
  if (status.ok()) return absl::OkStatus();
  return InvalidArgument("the request does not fit %s: %s",
                         message.GetDescriptor()->name(),
                         Shortened(std::string(status.message()), 300));
}

absl::StatusOr<std::string> JsonLine(const Message& message) {
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(
      message, &json, JsonForm<google::protobuf::util::JsonPrintOptions>());
  if (!status.ok()) {
    return Error(absl::StatusCode::kInternal, "the reply has no JSON form: %s",
                 std::string(status.message()));
  }
  json += '\n';
  return json;
}

std::string ErrorLine(const absl::Status& status) {
  Json json;
  json["error"]["code"] = absl::StatusCodeToString(status.code());
  json["error"]["message"] = std::string(status.message());
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace nearbound
