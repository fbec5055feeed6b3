// `nearbound demo --text`.

#include <fstream>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "cli/demo.h"
#include "cli/files/text_input.h"
#include "cli/terminal.h"
#include "cli/upload.h"

namespace nearbound {
namespace {

constexpr size_t kMinPackages = 60;
constexpr size_t kMaxPackages = 10'000;
// One in so many is kept for testing.
constexpr size_t kTestEvery = 3;

struct Package {
  std::string name;
  std::string summary;
  std::string description;
};

absl::StatusOr<std::vector<Package>> ReadPackages(const std::string& path) {
  std::ifstream file(path);
  std::map<std::string, Package> by_name;
  std::string name;
  Package* described = nullptr;
  for (std::string text; std::getline(file, text);) {
    absl::string_view line = text;
    if (!IsUtf8(text) || line == " .") continue;
    if (absl::StartsWith(line, " ")) {
      if (described != nullptr) absl::StrAppend(&described->description, line);
      continue;
    }
    described = nullptr;
    if (absl::ConsumePrefix(&line, "Package: ")) name = std::string(line);
    if (absl::ConsumePrefix(&line, "Description: "))
      described = &(by_name[name] = {name, std::string(line)});
  }
  std::vector<Package> packages;
  for (const auto& [key, package] : by_name) {
    if (!package.description.empty() && packages.size() < kMaxPackages)
      packages.push_back(package);
  }
  if (packages.size() >= kMinPackages) return packages;
  return FailedPrecondition(
      "the demo needs %d packages with descriptions, but found %d in \"%s\"; "
      "name a file like dpkg's status with --dataset",
      kMinPackages, packages.size(), path);
}

absl::Status Import(const Client& client, std::span<const Package> packages) {
  v1::CreateCollectionRequest request;
  request.set_collection(kPackagesCollection);
  request.mutable_text()->set_embedder("letters");
  ASSIGN_OR_RETURN(const v1::Collection collection,
                   client.CreateCollection(request));
  size_t row = 0;
  const auto next = [&](v1::Item& item) {
    if (row == packages.size()) return false;
    item.set_id(packages[row].name);
    (*item.mutable_metadata())["text"].set_string_value(
        packages[row++].description);
    return true;
  };
  v1::UpsertItemsRequest settings;
  settings.set_collection(kPackagesCollection);
  RETURN_IF_ERROR(UploadItems(client, settings, collection.dimension(),
                              packages.size(), next)
                      .status());
  return WaitUntilIndexed(client, kPackagesCollection);
}

// The share of the unseen summaries whose own package is among their first
// three results.
absl::StatusOr<double> HitRate(const Client& client,
                               std::span<const Package> packages,
                               v1::SearchRequest::Mode mode) {
  v1::SearchRequest request;
  request.set_collection(kPackagesCollection);
  request.set_k(3);
  request.set_mode(mode);
  for (size_t row = 0; row < packages.size(); row += kTestEvery)
    request.add_queries()->set_text(packages[row].summary);
  ASSIGN_OR_RETURN(const v1::SearchResponse reply, client.Search(request));
  double hits = 0;
  for (int i = 0; i < reply.results_size(); ++i) {
    for (const v1::Neighbor& neighbor : reply.results(i).neighbors())
      hits += neighbor.id() == packages[i * kTestEvery].name;
  }
  return hits / reply.results_size();
}

absl::StatusOr<int> AddMatches(const Client& client,
                               std::span<const Package> packages) {
  v1::AddJudgementsRequest request;
  request.set_collection(kPackagesCollection);
  for (size_t row = 0; row < packages.size(); ++row) {
    if (row % kTestEvery == 0) continue;
    v1::Pair& pair = *request.add_judgements()->mutable_pair();
    pair.mutable_a()->set_text(packages[row].summary);
    pair.mutable_b()->set_id(packages[row].name);
    pair.set_similar(true);
  }
  ASSIGN_OR_RETURN(const v1::AddJudgementsResponse reply,
                   client.AddJudgements(std::move(request)));
  return reply.added_count();
}

}  // namespace

absl::Status TellTextStory(const Client& client, const std::string& path) {
  Narrator narrator;
  ASSIGN_OR_RETURN(const std::vector<Package> packages, ReadPackages(path));
  RETURN_IF_ERROR(Import(client, packages));
  RETURN_IF_ERROR(narrator.Done("Imported the descriptions of " +
                                Counted(packages.size(), "package") +
                                ", with the built-in embedder."));
  Table table = {{"Searching by", "Found in the first three"}};
  const auto measure = [&](const char* name,
                           v1::SearchRequest::Mode mode) -> absl::Status {
    ASSIGN_OR_RETURN(const double rate, HitRate(client, packages, mode));
    table.push_back({name, absl::StrFormat("%.1f%%", 100 * rate)});
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(measure("keywords", v1::SearchRequest::KEYWORDS));
  RETURN_IF_ERROR(measure("vectors", v1::SearchRequest::VECTORS));
  RETURN_IF_ERROR(measure("both", v1::SearchRequest::HYBRID));
  ASSIGN_OR_RETURN(const int pairs, AddMatches(client, packages));
  RETURN_IF_ERROR(narrator.Done("Marked " + Counted(pairs, "package") +
                                " as the match of its own summary."));
  RETURN_IF_ERROR(narrator.Train(client, kPackagesCollection));
  RETURN_IF_ERROR(measure("both, after training", v1::SearchRequest::HYBRID));
  PrintLine("");
  PrintLine("Each other package was searched for by its summary:");
  PrintTable(std::move(table));
  return absl::OkStatus();
}

}  // namespace nearbound
