#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "server/engine/catalog.h"

namespace nearbound {

struct Metrics::Calls {
  struct OfMethod {
    std::string name;
    prometheus::Counter& succeeded;
    prometheus::Histogram& seconds;
  };

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& counts =
      prometheus::BuildCounter()
          .Name("nearbound_calls_total")
          .Help("Calls that have ended, over gRPC and HTTP.")
          .Register(registry);
  std::vector<OfMethod> methods;
};

Metrics::Metrics(std::span<const std::string> methods)
    : calls_(std::make_unique<Calls>()) {
  auto& seconds = prometheus::BuildHistogram()
                      .Name("nearbound_call_seconds")
                      .Help("Time from a call's arrival to its reply.")
                      .Register(calls_->registry);
  const prometheus::Histogram::BucketBoundaries buckets = {
      25e-6, 1e-4, 25e-5, 1e-3, 25e-4, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60};
  for (const std::string& name : methods) {
    calls_->methods.push_back(
        {name, calls_->counts.Add({{"method", name}, {"code", "OK"}}),
         seconds.Add({{"method", name}}, buckets)});
  }
}

Metrics::~Metrics() = default;

void Metrics::RecordCall(size_t method, absl::StatusCode code,
                         std::chrono::duration<double> time) {
  const Calls::OfMethod& metrics = calls_->methods[method];
  metrics.seconds.Observe(time.count());
  if (code == absl::StatusCode::kOk) {
    metrics.succeeded.Increment();
    return;
  }
  calls_->counts
      .Add({{"method", metrics.name}, {"code", absl::StatusCodeToString(code)}})
      .Increment();
}

std::string Metrics::Render(const Runtime& runtime, const Catalog& catalog,
                            bool ready) const {
  prometheus::Registry state;
  const auto set = [&](const char* name, const char* help, double value,
                       const prometheus::Labels& labels = {}) {
    prometheus::BuildGauge()
        .Name(std::string("nearbound_") + name)
        .Help(help)
        .Register(state)
        .Add(labels)
        .Set(value);
  };
  set("ready", "1 if a balancer should send calls here.", ready ? 1 : 0);
  set("threads", "The size of each pool of busy threads.", runtime.threads);
  set("memory_resident_bytes",
      "The process's memory, without the mapped files that the kernel can "
      "evict.",
      ResidentBytes());
  set("memory_reserved_bytes", "Memory that is held or set aside.",
      runtime.memory.reserved());
  set("memory_limit_bytes", "The memory limit.", runtime.memory.limit());
  for (const auto& [name, count] :
       {std::pair("running", &runtime.jobs.running),
        std::pair("queued", &runtime.jobs.queued)}) {
    set("jobs", "Unfinished jobs, of all servers.", *count, {{"state", name}});
  }
  for (const auto& [name, count] :
       {std::pair("activated", &runtime.jobs.activated),
        std::pair("turned_down", &runtime.jobs.turned_down),
        std::pair("failed", &runtime.jobs.failed)}) {
    prometheus::BuildCounter()
        .Name("nearbound_jobs_ended_total")
        .Help("Jobs that this server ran to their end.")
        .Register(state)
        .Add({{"outcome", name}})
        .Increment(*count);
  }

  for (const std::shared_ptr<Collection>& collection : catalog.All()) {
    const prometheus::Labels labels = {
        {"collection", collection->schema().name}};
    set("collection_problem",
        "1 if searches may be failing, stale or slow; `describe` says why.",
        collection->problem().ok() ? 0 : 1, labels);
    const auto view = collection->live.Pin();
    if (view == nullptr) continue;
    const IndexStats stats = view->snapshot->stats();
    set("items", "Items in the collection.", stats.items, labels);
    set("unindexed_items", "Items waiting to be linked into the graph.",
        stats.unindexed_items, labels);
    set("index_bytes", "The index's memory.", stats.memory_bytes, labels);
    set("index_disk_bytes", "The index's segment files.", stats.disk_bytes,
        labels);
    set("segments", "The index's sealed segments.", stats.segments, labels);
    set("search_effort",
        "By how much real queries have raised the effort of a search.",
        stats.effort_factor, labels);
    set("model_stage",
        "Of a switch of models: 0 stored, 1 building, 2 ready, 3 live or none.",
        static_cast<int>(collection->model_switch.stage()), labels);
    set("measured_recall", "Recall@10 at the default target.",
        stats.measured_recall.value_or(1), labels);
    set("model_version", "The model that answers searches.",
        view->model_version, labels);
    set("judgements", "Judgements in the collection.", view->head.judgements,
        labels);
    set("applied_version", "The last write applied; replicas should agree.",
        view->head.version, labels);
  }
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(calls_->registry.Collect()) +
         serializer.Serialize(state.Collect());
}

}  // namespace nearbound
