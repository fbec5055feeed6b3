#include "cli/fields.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/files/cells.h"
#include "cli/files/text_input.h"

namespace nearbound {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// Descriptors lack comments, so the build quotes this message's source.
constexpr std::string_view kTrainingOptionsSource =
#include "training_options.inc"
    ;

std::string Dashed(const std::string& name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", "-"}});
}

template <typename Parsed, typename Stored>
absl::Status Store(Message& message, const Field& field,
                   const std::string& text,
                   void (Reflection::*set)(Message*, const Field*, Stored)
                       const) {
  Parsed value = {};
  RETURN_IF_ERROR(ParseValue(text, value));
  (message.GetReflection()->*set)(&message, &field, static_cast<Stored>(value));
  return absl::OkStatus();
}

absl::Status SetField(Message& message, const Field& field,
                      const std::string& text) {
  const Reflection& reflection = *message.GetReflection();
  switch (field.cpp_type()) {
    case Field::CPPTYPE_BOOL:
      return Store<bool>(message, field, text, &Reflection::SetBool);
    case Field::CPPTYPE_INT32:
      return Store<int32_t>(message, field, text, &Reflection::SetInt32);
    case Field::CPPTYPE_INT64:
      return Store<int64_t>(message, field, text, &Reflection::SetInt64);
    case Field::CPPTYPE_UINT32:
      return Store<uint32_t>(message, field, text, &Reflection::SetUInt32);
    case Field::CPPTYPE_UINT64:
      return Store<uint64_t>(message, field, text, &Reflection::SetUInt64);
    case Field::CPPTYPE_FLOAT:
      return Store<double>(message, field, text, &Reflection::SetFloat);
    case Field::CPPTYPE_DOUBLE:
      return Store<double>(message, field, text, &Reflection::SetDouble);
    case Field::CPPTYPE_ENUM: {
      ASSIGN_OR_RETURN(const int number, ParseWord(text, *field.enum_type()));
      reflection.SetEnumValue(&message, &field, number);
      return absl::OkStatus();
    }
    default:
      RETURN_IF_ERROR(CheckText(text));
      if (field.is_repeated()) {
        reflection.AddString(&message, &field, text);
      } else {
        reflection.SetString(&message, &field, text);
      }
      return absl::OkStatus();
  }
}

// For a scalar field that is set.
std::string TextOf(const Message& message, const Field& field) {
  const Reflection& reflection = *message.GetReflection();
  switch (field.cpp_type()) {
    case Field::CPPTYPE_ENUM:
      return WordFor(*reflection.GetEnum(message, &field));
    case Field::CPPTYPE_FLOAT:
      return ShortestText(reflection.GetFloat(message, &field));
    default:
      std::string text;
      google::protobuf::TextFormat::PrintFieldValueToString(message, &field, -1,
                                                            &text);
      return text;
  }
}

// The comment lines above the field's declaration.
std::string CommentOn(const Field& field) {
  const std::string declaration = absl::StrCat(" ", field.name(), " = ");
  std::vector<std::string> comment;
  for (absl::string_view line :
       absl::StrSplit(std::string(kTrainingOptionsSource), '\n')) {
    if (absl::ConsumePrefix(&line, "  // ")) {
      comment.emplace_back(line);
    } else if (absl::StrContains(line, declaration)) {
      break;
    } else {
      comment.clear();
    }
  }
  return absl::StrJoin(comment, "\n");
}

}  // namespace

absl::Status CheckText(const std::string& text) {
  return IsUtf8(text) ? absl::OkStatus()
                      : InvalidArgument("the text is not valid UTF-8");
}

std::string WordFor(const google::protobuf::EnumValueDescriptor& value) {
  const std::string word = Dashed(std::string(value.name()));
  const std::string prefix = Dashed(std::string(value.type()->name())) + "-";
  return std::string(absl::StripPrefix(word, prefix));
}

std::vector<std::string> WordsOf(const google::protobuf::EnumDescriptor& type) {
  std::vector<std::string> words;
  for (int i = 1; i < type.value_count(); ++i) {
    words.push_back(WordFor(*type.value(i)));
  }
  return words;
}

absl::StatusOr<int> ParseWord(const std::string& text,
                              const google::protobuf::EnumDescriptor& type) {
  ASSIGN_OR_RETURN(const size_t position,
                   ParseChoice(Dashed(text), WordsOf(type)));
  return type.value(position + 1)->number();
}

Option& BindField(Command& command, const std::string& name, Message& message,
                  std::string help, std::string field_name) {
  if (field_name.empty()) {
    field_name = absl::StrReplaceAll(
        Dashed(name.substr(name.find_first_not_of('-'))), {{"-", "_"}});
  }
  const Field& field = *message.GetDescriptor()->FindFieldByName(field_name);
  Option& option = command.AddOption(
      name, std::move(help), [&message, &field](const std::string& text) {
        return SetField(message, field, text);
      });
  option.repeated = field.is_repeated();
  switch (field.cpp_type()) {
    case Field::CPPTYPE_STRING:
      return option;
    case Field::CPPTYPE_BOOL:
      return option.Takes("");
    case Field::CPPTYPE_ENUM:
      return option.Takes(absl::StrJoin(WordsOf(*field.enum_type()), "|"));
    default:
      return option.Takes("N");
  }
}

void BindTextSettings(Command& command, Message& text) {
  BindField(
      command, "--embedder", text,
      "What makes vectors of its texts: letters, or one that the server names")
      .Takes("NAME");
  BindField(command, "--text-field", text,
            "The field of its texts (text); turns keyword search on", "field")
      .Takes("NAME");
  BindField(command, "--language", text, "Of those texts, or none (english)")
      .Takes("NAME");
}

void BindSearchSettings(Command& command, Message& request) {
  BindField(command, "-k", request, "How many neighbors for each query (10)");
  BindField(
      command, "--filter", request,
      "A condition on metadata, such as \"brand = 'acme' AND price < 10\"");
  BindField(command, "--exact", request, "Miss no true neighbor");
  BindField(command, "--recall", request,
            "The share of true neighbors to aim for (0.99)");
}

FieldOptions BindTrainingOptions(Command& command, Message& options) {
  FieldOptions bound;
  constexpr const char* kGroup = "Settings to pin (the learner picks the rest)";
  for (int i = 0; i < options.GetDescriptor()->field_count(); ++i) {
    const Field& field = *options.GetDescriptor()->field(i);
    const std::string name = Dashed(std::string(field.name()));
    const auto add = [&](Option& option) {
      option.group = kGroup;
      bound.emplace_back(field.name(), &option);
    };
    add(BindField(command, "--" + name, options, CommentOn(field)));
    if (field.cpp_type() != Field::CPPTYPE_BOOL) continue;
    const auto clear = [&options, &field](const std::string& /*text*/) {
      return SetField(options, field, "false");
    };
    add(command.AddOption("--no-" + name, "", clear).Takes(""));
  }
  return bound;
}

std::string AsOptions(const Message& options) {
  std::vector<const Field*> fields;
  options.GetReflection()->ListFields(options, &fields);
  return absl::StrJoin(fields, " ", [&](std::string* text, const Field* field) {
    const std::string name = Dashed(std::string(field->name()));
    const std::string value = TextOf(options, *field);
    if (field->cpp_type() == Field::CPPTYPE_BOOL) {
      absl::StrAppend(text, value == "true" ? "--" : "--no-", name);
    } else {
      absl::StrAppend(text, "--", name, " ", value);
    }
  });
}

}  // namespace nearbound
