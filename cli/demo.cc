// `nearbound demo`.

#include "cli/demo.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "cli/commands.h"
#include "cli/fashion_mnist.h"
#include "cli/file_options.h"
#include "cli/follow.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/upload.h"
#include "server/endpoint.h"
#include "server/server.h"

namespace nearbound {
namespace {

constexpr const char* kCollection = "fashion";
constexpr char kPictures[] = "/usr/share/datasets/fashion-mnist";
constexpr char kPackages[] = "/var/lib/dpkg/status";
constexpr int kNeighbors = 10;
constexpr int kMaxItems = 60'000;
constexpr int kMaxAnchors = 2000;
constexpr int kQueries = 2000;

struct DemoOptions {
  bool text = false;
  std::string dataset;
  int items = 20'000;
  std::string listen = ServerOptions().listen;
  std::string http = ServerOptions().http;
};

// `address`, or any port of its host if that one is taken.
absl::StatusOr<std::string> FreeAddress(const std::string& address) {
  ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::Resolve(address));
  const int probe = socket(endpoint.address.ss_family, SOCK_STREAM, 0);
  const absl::Cleanup done = [probe] { close(probe); };
  const int on = 1;
  setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(probe, reinterpret_cast<const sockaddr*>(&endpoint.address),
           sizeof endpoint.address) == 0) {
    return address;
  }
  return endpoint.WithPort(0);
}

absl::StatusOr<std::unique_ptr<Server>> StartServer(const DemoOptions& demo,
                                                    const std::string& folder) {
  ServerOptions options = {.data = folder, .log_level = "error"};
  ASSIGN_OR_RETURN(options.listen, FreeAddress(demo.listen));
  ASSIGN_OR_RETURN(options.http, FreeAddress(demo.http));
  return Server::Start(options);
}

absl::Status Import(const Client& client, const FashionMnist& items) {
  v1::CreateCollectionRequest request;
  request.set_collection(kCollection);
  request.set_dimension(FashionMnist::kDimension);
  RETURN_IF_ERROR(client.CreateCollection(request).status());
  int row = 0;
  const auto next = [&](v1::Item& item) {
    if (row == items.size()) return false;
    item = items.ItemAt(row++);
    return true;
  };
  v1::UpsertItemsRequest settings;
  settings.set_collection(kCollection);
  RETURN_IF_ERROR(UploadItems(client, settings, FashionMnist::kDimension,
                              items.size(), next)
                      .status());
  return WaitUntilIndexed(client, kCollection);
}

// The share of the queries' neighbors that have their class.
absl::StatusOr<double> Precision(const Client& client,
                                 const FashionMnist& items,
                                 const FashionMnist& queries) {
  v1::SearchRequest request;
  request.set_collection(kCollection);
  request.set_k(kNeighbors);
  for (int row = 0; row < queries.size(); ++row) {
    v1::Item query = queries.ItemAt(row);
    *request.add_queries() = TakePoint(query);
  }
  ASSIGN_OR_RETURN(const v1::SearchResponse reply,
                   client.Search(std::move(request)));
  int hits = 0;
  for (int row = 0; row < queries.size(); ++row) {
    for (const v1::Neighbor& neighbor : reply.results(row).neighbors()) {
      if (items.ClassOf(std::stoi(neighbor.id())) == queries.ClassOf(row))
        ++hits;
    }
  }
  return 1.0 * hits / (queries.size() * kNeighbors);
}

// Searches for some items and judges each result, as users would. The data
// set's classes stand in for their opinion. Returns the number of pairs.
absl::StatusOr<int> JudgeResults(const Client& client,
                                 const FashionMnist& items) {
  v1::SearchRequest search;
  search.set_collection(kCollection);
  search.set_k(kNeighbors);
  for (int row = 0; row < std::min(items.size() / 4, kMaxAnchors); ++row) {
    search.add_queries()->set_id(std::to_string(row));
  }
  ASSIGN_OR_RETURN(const v1::SearchResponse found, client.Search(search));
  v1::AddJudgementsRequest request;
  request.set_collection(kCollection);
  for (int row = 0; row < found.results_size(); ++row) {
    for (const v1::Neighbor& neighbor : found.results(row).neighbors()) {
      v1::Judgement& judgement = *request.add_judgements();
      judgement.set_source(v1::Judgement::SEARCH_FEEDBACK);
      v1::Pair& pair = *judgement.mutable_pair();
      *pair.mutable_a() = search.queries(row);
      pair.mutable_b()->set_id(neighbor.id());
      pair.set_similar(items.ClassOf(row) ==
                       items.ClassOf(std::stoi(neighbor.id())));
    }
  }
  ASSIGN_OR_RETURN(const v1::AddJudgementsResponse reply,
                   client.AddJudgements(std::move(request)));
  return reply.added_count();
}

absl::Status TellStory(const Client& client, const DemoOptions& options) {
  Narrator narrator;
  ASSIGN_OR_RETURN(const auto items,
                   FashionMnist::Load(options.dataset, "train", options.items));
  ASSIGN_OR_RETURN(const auto queries,
                   FashionMnist::Load(options.dataset, "t10k", kQueries));
  RETURN_IF_ERROR(Import(client, items));
  RETURN_IF_ERROR(
      narrator.Done("Imported " + Counted(items.size(), "picture") +
                    " of clothes from Fashion-MNIST, as raw pixels."));
  ASSIGN_OR_RETURN(const double before, Precision(client, items, queries));
  ASSIGN_OR_RETURN(const int pairs, JudgeResults(client, items));
  RETURN_IF_ERROR(
      narrator.Done("Marked " + Counted(pairs, "search result") +
                    " as similar or not, by the data set's classes."));
  RETURN_IF_ERROR(narrator.Train(client, kCollection));
  ASSIGN_OR_RETURN(const double after, Precision(client, items, queries));
  PrintLine("");
  PrintLine(absl::StrFormat("Precision@%d on %s: %.1f%% before, %.1f%% after.",
                            kNeighbors, Counted(kQueries, "unseen query"),
                            100 * before, 100 * after));
  return absl::OkStatus();
}

absl::Status Demo(DemoOptions options) {
  if (options.dataset.empty())
    options.dataset = options.text ? kPackages : kPictures;
  if (options.items < 100 || options.items > kMaxItems) {
    return InvalidArgument("--items must be from 100 to %d", kMaxItems);
  }
  // However the demo ends, its folder is to be removed.
  CatchStopSignals();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGHUP, [](int /*number*/) { std::raise(SIGTERM); });
  std::string folder =
      std::filesystem::temp_directory_path() / "nearbound-demo-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return absl::ErrnoToStatus(errno, "cannot create " + folder);
  }
  const absl::Cleanup remove = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  };
  ASSIGN_OR_RETURN(const auto server, StartServer(options, folder));
  ASSIGN_OR_RETURN(const Client client,
                   Client::Connect({.server = server->grpc_address()}));
  RETURN_IF_ERROR(options.text ? TellTextStory(client, options.dataset)
                               : TellStory(client, options));
  if (!OutputIsTerminal()) return absl::OkStatus();

  PrintLine("");
  PrintLine("The server keeps running until Ctrl-C, which discards its data.");
  const char* const collection =
      options.text ? kPackagesCollection : kCollection;
  PrintTable({{"  Console", absl::StrFormat("http://%s/#/collections/%s%s",
                                            server->http_address(), collection,
                                            options.text ? "" : "?images=1")},
              {"  Search",
               absl::StrFormat("nearbound search %s %s --server %s", collection,
                               options.text ? "--text 'compress files'"
                                            : "--id 7 --include-metadata",
                               server->grpc_address())}});
  WaitForStopSignal();
  return absl::OkStatus();
}

}  // namespace

absl::Status Narrator::Done(const std::string& step) {
  const absl::Time now = absl::Now();
  PrintLine(
      absl::StrFormat("%5.1f s  %s", absl::ToDoubleSeconds(now - last_), step));
  std::fflush(stdout);
  last_ = now;
  return CheckStopSignals();
}

absl::Status Narrator::Train(const Client& client,
                             const std::string& collection) {
  v1::TrainRequest request;
  request.set_collection(collection);
  ASSIGN_OR_RETURN(const v1::Job started, client.Train(request));
  ASSIGN_OR_RETURN(const v1::Job job, FollowJob(client, started));
  RETURN_IF_ERROR(StatusOfJob(job));
  RETURN_IF_ERROR(Done(absl::StrFormat(
      "Trained model %d, which %s.", job.model_version(),
      job.activated() ? "the server re-indexed under and swapped in"
                      : "the server turned down")));
  if (!job.activated()) PrintLine(job.report().explanation());
  return absl::OkStatus();
}

void AddDemoCommand(Command& program) {
  Command& command = program.AddCommand(
      "demo", "Import, judge, train and search on a temporary server");
  auto& options = command.Keep<DemoOptions>();
  command.Bind(
      "--items", options.items,
      absl::StrCat("How many pictures to import (", options.items, ")"));
  command
      .Bind("--dataset", options.dataset,
            absl::StrCat("Fashion-MNIST's folder (", kPictures,
                         "), or with --text a list of packages (", kPackages,
                         ")"))
      .Takes("PATH");
  command.Bind("--text", options.text,
               "Search the descriptions of this machine's packages instead");
  command.Bind("--listen", options.listen, "As for serve, if the port is free")
      .Takes("HOST:PORT");
  command.Bind("--http", options.http, "Likewise").Takes("HOST:PORT");
  command.run = [&] { return Demo(options); };
}

}  // namespace nearbound
