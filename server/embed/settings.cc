#include "server/embed/settings.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "server/embed/letters.h"
#include "server/runtime/setting_file.h"

namespace nearbound::embed {
namespace {

using Halves = std::pair<std::string, std::string>;

Halves SplitAt(char mark, const std::string& text) {
  return absl::StrSplit(text, absl::MaxSplits(mark, 1));
}

bool IsName(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_';
  });
}

absl::StatusOr<EndpointSettings> ParseEndpoint(const std::string& text) {
  const auto [name, address] = SplitAt('=', text);
  const auto [base, model] = SplitAt('#', address);
  if (!IsName(name) || model.empty() ||
      !(base.starts_with("http://") || base.starts_with("https://"))) {
    return InvalidArgument(
        "--embedder takes NAME=BASE_URL#MODEL, as in "
        "small=http://127.0.0.1:8080/v1#all-MiniLM-L6-v2. A name has letters, "
        "digits, - and _.");
  }
  if (name == kLetters)
    return InvalidArgument("the embedder %s is built in; choose another name",
                           name);
  auto [url, query] = SplitAt('?', base);
  const size_t host = url.find("//") + 2;
  if (url.find('@') < url.find('/', host)) {
    return InvalidArgument(
        "the URL of embedder %s holds a password, which other users of this "
        "machine could read. Give the key with --embedder-key-file.",
        name);
  }
  if (url.ends_with('/')) url.pop_back();
  if (!url.ends_with("/embeddings")) url += "/embeddings";
  const std::string variable =
      "NEARBOUND_EMBEDDER_KEY_" +
      absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
  const char* const key = std::getenv(variable.c_str());
  return EndpointSettings{name, query.empty() ? url : url + "?" + query, model,
                          key != nullptr ? key : ""};
}

// Sets `member` from each entry of the form NAME=VALUE.
absl::Status SetEach(const char* flag, const std::vector<std::string>& entries,
                     std::string EndpointSettings::*member, bool names_file,
                     std::vector<EndpointSettings>& all) {
  for (const std::string& entry : entries) {
    const Halves halves = SplitAt('=', entry);
    const auto named =
        std::ranges::find(all, halves.first, &EndpointSettings::name);
    if (named == all.end() || halves.second.empty()) {
      return InvalidArgument(
          "%s takes NAME=%s, with a name that --embedder has", flag,
          names_file ? "FILE" : "TEXT");
    }
    ASSIGN_OR_RETURN(
        (*named).*member,
        names_file ? ReadSettingFile(flag, halves.second) : halves.second);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<EndpointSettings>> ReadSettings(
    const EmbedderOptions& options) {
  std::vector<EndpointSettings> all;
  for (const std::string& text : options.endpoints) {
    ASSIGN_OR_RETURN(EndpointSettings settings, ParseEndpoint(text));
    // A later source of settings overrules an earlier one.
    std::erase_if(all, [&](const EndpointSettings& other) {
      return other.name == settings.name;
    });
    settings.timeout = std::chrono::milliseconds(
        static_cast<int64_t>(1000 * options.timeout_seconds));
    all.push_back(std::move(settings));
  }
  RETURN_IF_ERROR(SetEach("--embedder-key-file", options.key_files,
                          &EndpointSettings::key, true, all));
  RETURN_IF_ERROR(SetEach("--embedder-query-prefix", options.query_prefixes,
                          &EndpointSettings::query_prefix, false, all));
  RETURN_IF_ERROR(SetEach("--embedder-passage-prefix", options.passage_prefixes,
                          &EndpointSettings::passage_prefix, false, all));
  for (EndpointSettings& settings : all) {
    absl::StripAsciiWhitespace(&settings.key);
    if (std::ranges::all_of(settings.key, absl::ascii_isgraph)) continue;
    return InvalidArgument("the key of embedder %s must be one word of ASCII",
                           settings.name);
  }
  return all;
}

}  // namespace nearbound::embed
