// `nearbound bench`.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <future>

#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/session.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct BenchOptions {
  ItemFileOptions file;
  int queries = 1000;
  int concurrency = 1;
  int batch_size = 1;
  double seconds = 5;
};

struct Load {
  std::vector<double> latencies;  // Of each call, in seconds, sorted.
  double seconds = 0;
};

// A result counts if it is no farther than the last true one, so that a tie is
// not taken for a miss.
absl::StatusOr<double> MeasureRecall(const Client& client,
                                     v1::SearchRequest request) {
  ASSIGN_OR_RETURN(const v1::SearchResponse found, client.Search(request));
  request.set_exact(true);
  ASSIGN_OR_RETURN(const v1::SearchResponse truth,
                   client.Search(std::move(request)));
  int64_t wanted = 0;
  int64_t hits = 0;
  for (int query = 0; query < truth.results_size(); ++query) {
    const auto& nearest = truth.results(query).neighbors();
    if (nearest.empty()) continue;
    wanted += nearest.size();
    for (const v1::Neighbor& neighbor : found.results(query).neighbors()) {
      if (neighbor.distance() <= nearest.rbegin()->distance()) ++hits;
    }
  }
  if (wanted == 0) return FailedPrecondition("no item matches the queries");
  return 1.0 * hits / wanted;
}

// Each client makes one call after another, cycling through the queries.
absl::StatusOr<Load> ApplyLoad(const Session& session,
                               v1::SearchRequest settings,
                               const BenchOptions& options) {
  const auto queries = std::move(*settings.mutable_queries());
  settings.clear_queries();
  v1::GetCollectionRequest describe;
  describe.set_collection(settings.collection());
  std::vector<Client> clients;
  for (int i = 0; i < options.concurrency; ++i) {
    ASSIGN_OR_RETURN(const Client client, session.ConnectAgain());
    // The first call connects, which is not to be timed.
    RETURN_IF_ERROR(client.GetCollection(describe).status());
    clients.push_back(client);
  }

  std::atomic<int64_t> next_query = 0;
  const Clock::time_point start = Clock::now();
  const auto elapsed = [&] { return Seconds(Clock::now() - start).count(); };
  const auto work =
      [&](const Client& client) -> absl::StatusOr<std::vector<double>> {
    std::vector<double> latencies;
    do {
      v1::SearchRequest request = settings;
      const int64_t first = next_query.fetch_add(options.batch_size);
      for (int64_t i = first; i < first + options.batch_size; ++i) {
        *request.add_queries() = queries[i % queries.size()];
      }
      const double sent = elapsed();
      RETURN_IF_ERROR(client.Search(std::move(request)).status());
      latencies.push_back(elapsed() - sent);
    } while (elapsed() < options.seconds);
    return latencies;
  };
  std::vector<std::future<absl::StatusOr<std::vector<double>>>> workers;
  workers.reserve(clients.size());
  for (const Client& client : clients) {
    workers.push_back(std::async(std::launch::async, work, client));
  }

  Load load;
  ProgressBar bar;
  for (auto& worker : workers) {
    while (worker.wait_for(Seconds(0.2)) == std::future_status::timeout) {
      bar.Show("searching", elapsed(), options.seconds);
    }
    ASSIGN_OR_RETURN(const std::vector<double> latencies, worker.get());
    load.latencies.insert(load.latencies.end(), latencies.begin(),
                          latencies.end());
  }
  load.seconds = elapsed();
  std::ranges::sort(load.latencies);
  return load;
}

void PrintMeasures(bool json, const v1::SearchRequest& request,
                   const BenchOptions& options, double recall,
                   const Load& load) {
  const auto milliseconds = [&](double share) {
    const size_t rank = std::ceil(share * load.latencies.size());
    return 1000 * load.latencies[rank - 1];
  };
  const int k = request.has_k() ? request.k() : 10;
  const size_t calls = load.latencies.size();
  const double throughput = calls * options.batch_size / load.seconds;
  if (json) {
    return PrintLine(absl::StrFormat(
        R"({"model_version":%d,"k":%d,"query_count":%d,"recall":%.6f,)"
        R"("concurrency":%d,"batch_size":%d,"call_count":%d,)"
        R"("queries_per_second":%.1f,)"
        R"("latency_ms":{"p50":%.4f,"p90":%.4f,"p99":%.4f,"max":%.4f}})",
        request.model_version(), k, request.queries_size(), recall,
        options.concurrency, options.batch_size, calls, throughput,
        milliseconds(0.5), milliseconds(0.9), milliseconds(0.99),
        milliseconds(1)));
  }
  PrintTable(
      {{"Model", std::to_string(request.model_version())},
       {"Recall@" + std::to_string(k),
        absl::StrFormat("%.4f against exact search, on %s", recall,
                        Counted(request.queries_size(), "query"))},
       {"Throughput", Counted(std::llround(throughput), "query") + " a second"},
       {"Latency of a call",
        absl::StrFormat("p50 %.3f ms, p90 %.3f ms, p99 %.3f ms, max %.3f ms",
                        milliseconds(0.5), milliseconds(0.9),
                        milliseconds(0.99), milliseconds(1))},
       {"Load", absl::StrFormat("%s of %s, from %s", Counted(calls, "call"),
                                Counted(options.batch_size, "query"),
                                Counted(options.concurrency, "client"))}});
}

absl::Status Bench(const Session& session, v1::SearchRequest request,
                   const BenchOptions& options) {
  if (options.queries < 1 || options.seconds <= 0 || options.concurrency < 1 ||
      options.concurrency > 1024 || options.batch_size < 1 ||
      options.batch_size > 10'000) {
    return InvalidArgument(
        "--queries and --seconds must be positive, --concurrency from 1 to "
        "1024, and --batch-size from 1 to 10000");
  }
  ASSIGN_OR_RETURN(const v1::Collection state,
                   session.Describe(request.collection()));
  if (state.unindexed_count() > 0) {
    PrintNote("Some items are not indexed yet, which slows searches.");
  }
  // A swap then fails the run instead of mixing two models' figures.
  request.set_model_version(state.model_version());
  ASSIGN_OR_RETURN(ItemFile file, OpenQueries(options.file, state));
  v1::Item item;
  while (request.queries_size() <
         std::min<int64_t>(options.queries, file.size())) {
    RETURN_IF_ERROR(file.Next(item).status());
    *request.add_queries() = TakePoint(item);
  }
  ASSIGN_OR_RETURN(const double recall,
                   MeasureRecall(session.client(), request));
  ASSIGN_OR_RETURN(const Load load, ApplyLoad(session, request, options));
  PrintMeasures(session.json(), request, options, recall, load);
  return absl::OkStatus();
}

}  // namespace

void AddBenchCommand(Command& program, Session& session) {
  Command& command = program.AddCommand(
      "bench", "Measure a server's recall, throughput and latency");
  auto& request = AddRequest<v1::SearchRequest>(command);
  auto& options = command.Keep<BenchOptions>();
  command.Bind("--file", options.file.path, "Queries, as for search")
      .Takes("FILE")
      .Required();
  BindSearchSettings(command, request);
  command.Bind("--queries", options.queries,
               "How many of the file's queries to use (1000)");
  command.Bind("--concurrency", options.concurrency,
               "Clients, each with a connection and one call at a time (1)");
  command.Bind("--batch-size", options.batch_size, "Queries in each call (1)");
  command.Bind("--seconds", options.seconds, "How long to keep searching (5)");
  BindLayout(command, options.file);
  session.Runs(command, [&] { return Bench(session, request, options); });
}

}  // namespace nearbound
