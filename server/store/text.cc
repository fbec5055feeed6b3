#include "server/store/text.h"

#include "base/status.h"

namespace nearbound {
namespace {

constexpr size_t kMaxTextBytes = 64 << 10;

}  // namespace

std::shared_ptr<const store::TextSchema> FromProto(
    const v1::TextSettings& settings) {
  if (settings.field().empty()) return nullptr;
  return std::make_shared<store::TextSchema>(store::TextSchema{
      settings.field(),
      settings.language(),
      settings.embedder(),
      settings.query_prefix(),
      settings.passage_prefix(),
      {settings.fingerprint().begin(), settings.fingerprint().end()}});
}

v1::TextSettings ToProto(const store::TextSchema& text) {
  v1::TextSettings settings;
  settings.set_field(text.field);
  settings.set_language(text.language);
  settings.set_embedder(text.embedder);
  settings.set_query_prefix(text.query_prefix);
  settings.set_passage_prefix(text.passage_prefix);
  settings.mutable_fingerprint()->Assign(text.fingerprint.begin(),
                                         text.fingerprint.end());
  return settings;
}

std::string_view TextOf(const store::Schema& schema, const v1::Item& item) {
  if (schema.text == nullptr) return {};
  const auto found = item.metadata().find(schema.text->field);
  if (found == item.metadata().end()) return {};
  // Over HTTP, a text that looks like a date arrives as one.
  const v1::Value& value = found->second;
  return value.kind_case() == v1::Value::kTimestampValue
             ? value.timestamp_value()
             : value.string_value();
}

absl::Status CheckText(std::string_view text, const Place& place) {
  if (text.find_first_not_of(" \t\r\n") == text.npos) {
    return InvalidArgument("%s has a blank text; give it some words",
                           place.ToString());
  }
  if (text.size() <= kMaxTextBytes) return absl::OkStatus();
  return InvalidArgument(
      "%s has a text of %d bytes, but the limit is 64 KiB. Split it into "
      "passages.",
      place.ToString(), text.size());
}

absl::Status CheckNotTextField(const store::Schema& schema,
                               std::string_view field, const char* action) {
  if (schema.text == nullptr || schema.text->field != field)
    return absl::OkStatus();
  return InvalidArgument(
      "%s cannot change \"%s\", the text field of collection \"%s\", as "
      "keywords and vectors depend on it. To change a text, upsert or import "
      "its item.",
      action, field, schema.name);
}

}  // namespace nearbound
