#include "cli/files/json_lines.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "cli/files/cells.h"

namespace nearbound {
namespace {

using Json = nlohmann::json;

// Parses the line that `text` returned last.
absl::StatusOr<Json> Parse(const TextInput& text, std::string_view line) {
  try {
    return Json::parse(line);
  } catch (const Json::parse_error& error) {
    const size_t near = std::min(error.byte - 1, line.size());
    return InvalidArgument(
        "%s: the JSON is invalid at byte %d, %s; each line must hold one whole "
        "row, with no comma after it, and with no NaN or Infinity",
        text.Place(text.line()), error.byte,
        Quoted(Trimmed(line.substr(near))));
  } catch (const Json::out_of_range&) {
    return InvalidArgument("%s: a number is too large; values must be finite",
                           text.Place(text.line()));
  }
}

// The first list in `line` that begins with a number and lies in no string.
// Empty if there is none.
std::string_view FirstNumberList(std::string_view line) {
  bool in_string = false;
  for (size_t i = 0; i + 1 < line.size(); ++i) {
    if (line[i] == '\\') {
      ++i;
    } else if (line[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && line[i] == '[' &&
               (line[i + 1] == '-' || absl::ascii_isdigit(line[i + 1]))) {
      const std::string_view rest = line.substr(i);
      return rest.substr(0, rest.find(']') + 1);
    }
  }
  return {};
}

absl::StatusOr<std::vector<double>> ToNumbers(const Json& list) {
  if (!list.is_array()) {
    return InvalidArgument("the vector is a JSON %s, not a list of numbers",
                           list.type_name());
  }
  std::vector<double> numbers;
  numbers.reserve(list.size());
  for (const Json& number : list) {
    if (!number.is_number()) {
      return InvalidArgument(
          "the vector holds a JSON %s at position %d, not a number; each line "
          "must hold one row",
          number.type_name(), numbers.size());
    }
    numbers.push_back(number.get<double>());
  }
  return numbers;
}

// False if no metadata value can hold `json`.
bool ToValue(const Json& json, v1::Value& value) {
  if (json.is_string()) {
    value.set_string_value(json.get<std::string>());
  } else if (json.is_boolean()) {
    value.set_bool_value(json.get<bool>());
  } else if (json.is_number_float()) {
    value.set_double_value(json.get<double>());
  } else if (json.is_number_integer()) {
    value.set_int_value(json.get<int64_t>());
    return !json.is_number_unsigned() || value.int_value() >= 0;
  } else if (json.is_array()) {
    v1::StringList& list = *value.mutable_list_value();
    for (const Json& entry : json) {
      if (!entry.is_string()) return false;
      list.add_values(entry.get<std::string>());
    }
  } else {
    return false;
  }
  return true;
}

absl::Status AddMetadata(const std::string& name, const Json& json,
                         v1::Item& item) {
  if (json.is_null()) return absl::OkStatus();
  if (name.empty() || item.metadata().contains(name)) {
    return InvalidArgument("the field name %s is empty or given twice",
                           Quoted(name));
  }
  if (ToValue(json, (*item.mutable_metadata())[name])) return absl::OkStatus();
  return InvalidArgument(
      "the field %s is not a string, a 64-bit number, a bool or a list of "
      "strings; if it is the vector, name it with --vector-columns",
      Quoted(name));
}

class JsonItems : public ItemReader {
 public:
  JsonItems(TextInput& text, Layout layout)
      : text_(text), layout_(std::move(layout)) {}

  absl::StatusOr<bool> Next(v1::Item& item) override {
    ASSIGN_OR_RETURN(const std::string_view line, text_.NextFilledLine());
    if (line.empty()) return false;
    if (FillQuickly(line, item)) return true;
    item.Clear();
    ASSIGN_OR_RETURN(const Json row, Parse(text_, line));
    const absl::Status status = Fill(row, item);
    if (!status.ok()) return At(Place(), status);
    return true;
  }

  absl::Status Rewind() override { return text_.Rewind(); }
  std::string Place() const override { return text_.Place(text_.line()); }

 private:
  // The JSON library is several times slower at numbers than ParseVector, so it
  // gets the line with a stand-in for the list. No field but the vector may
  // hold one. False if anything is amiss, for the plain way to explain.
  bool FillQuickly(std::string_view line, v1::Item& item) const {
    const std::string_view list = FirstNumberList(line);
    const absl::StatusOr<std::vector<double>> numbers = ParseVector(list);
    if (list.empty() || !numbers.ok()) return false;
    const size_t begin = list.data() - line.data();
    const std::string rest = absl::StrFormat("%s[0]%s", line.substr(0, begin),
                                             line.substr(begin + list.size()));
    const Json row = Json::parse(rest, nullptr, /*allow_exceptions=*/false);
    return Fill(row, item).ok() && item.vector_size() == 1 &&
           SetVector(*numbers, *item.mutable_vector()).ok();
  }

  static absl::Status FillVector(const Json& list, v1::Item& item) {
    ASSIGN_OR_RETURN(const std::vector<double> numbers, ToNumbers(list));
    return SetVector(numbers, *item.mutable_vector());
  }

  absl::Status FillField(const std::string& name, const Json& value,
                         v1::Item& item) const {
    if (NamesVector(name, layout_) && item.vector().empty()) {
      return FillVector(value, item);
    }
    if (NamesId(name, layout_)) {
      if (value.is_string()) return SetId(value.get<std::string>(), item);
      if (value.is_number_integer()) return SetId(value.dump(), item);
      return InvalidArgument("the id must be a string or a whole number");
    }
    if (name != "metadata" || !value.is_object()) {
      return AddMetadata(name, value, item);
    }
    for (const auto& [inner_name, inner_value] : value.items()) {
      RETURN_IF_ERROR(AddMetadata(inner_name, inner_value, item));
    }
    return absl::OkStatus();
  }

  absl::Status Fill(const Json& row, v1::Item& item) const {
    if (row.is_array() && layout_.has_vectors) return FillVector(row, item);
    if (!row.is_object()) {
      return InvalidArgument("the row is a JSON %s, not an object",
                             row.type_name());
    }
    for (const auto& [name, value] : row.items()) {
      RETURN_IF_ERROR(FillField(name, value, item));
    }
    if (!layout_.has_vectors || !item.vector().empty()) return absl::OkStatus();
    return InvalidArgument("the row has no field named vector or embedding");
  }

  TextInput& text_;
  const Layout layout_;
};

class JsonRecords : public RecordReader {
 public:
  explicit JsonRecords(TextInput& text) : text_(text) {}

  absl::StatusOr<bool> Next(Record& record) override {
    ASSIGN_OR_RETURN(const std::string_view line, text_.NextFilledLine());
    if (line.empty()) return false;
    ASSIGN_OR_RETURN(const Json row, Parse(text_, line));
    if (!row.is_object()) {
      return InvalidArgument("%s: each line must hold one JSON object",
                             Place());
    }
    for (const auto& [name, value] : row.items()) {
      // Writing nested values out again would recurse without bound.
      if (value.is_array() && ToNumbers(value).ok()) {
        record[KeyOf(name) + "_vector"] = value.dump();
      } else if (value.is_string()) {
        record[KeyOf(name)] = value.get<std::string>();
      } else if (value.is_null()) {
        record[KeyOf(name)] = "";
      } else if (value.is_primitive()) {
        record[KeyOf(name)] = value.dump();
      }
    }
    return true;
  }

  absl::Status Rewind() override { return text_.Rewind(); }
  std::string Place() const override { return text_.Place(text_.line()); }

 private:
  TextInput& text_;
};

Json ToJson(const v1::Value& value) {
  if (value.has_int_value()) return value.int_value();
  if (value.has_double_value()) return value.double_value();
  if (value.has_bool_value()) return value.bool_value();
  if (!value.has_list_value()) return value.string_value();
  Json list = Json::array();
  for (const std::string& entry : value.list_value().values()) {
    list.push_back(entry);
  }
  return list;
}

}  // namespace

std::unique_ptr<ItemReader> OpenJsonItems(TextInput& text,
                                          const Layout& layout) {
  return std::make_unique<JsonItems>(text, layout);
}

std::unique_ptr<RecordReader> OpenJsonRecords(TextInput& text) {
  return std::make_unique<JsonRecords>(text);
}

std::string ToJsonLine(const v1::Item& item) {
  std::string line = "{\"id\":" + Json(item.id()).dump();
  // The library would widen each float and print seventeen digits.
  if (!item.vector().empty())
    line += ",\"vector\":" + VectorText(item.vector());
  Json metadata;
  for (const auto& [name, value] : item.metadata()) {
    metadata[name] = ToJson(value);
  }
  if (!metadata.is_null()) line += ",\"metadata\":" + metadata.dump();
  return line + "}";
}

std::string ToJsonText(const v1::Value& value) { return ToJson(value).dump(); }

bool ParseStringList(const std::string& text, v1::Value& value) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return json.is_array() && ToValue(json, value);
}

}  // namespace nearbound
