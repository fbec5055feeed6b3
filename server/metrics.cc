#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "server/engine/catalog.h"
#include "server/store/trials.h"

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
  const auto count = [&](const char* name, const char* help, double value,
                         const prometheus::Labels& labels) {
    prometheus::BuildCounter()
        .Name(std::string("nearbound_") + name)
        .Help(help)
        .Register(state)
        .Add(labels)
        .Increment(value);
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
  for (const auto& [name, jobs] : {std::pair("running", &runtime.jobs.running),
                                   std::pair("queued", &runtime.jobs.queued)}) {
    set("jobs", "Unfinished jobs, of all servers.", *jobs, {{"state", name}});
  }
  for (const auto& [name, ended] :
       {std::pair("activated", &runtime.jobs.activated),
        std::pair("turned_down", &runtime.jobs.turned_down),
        std::pair("failed", &runtime.jobs.failed)}) {
    count("jobs_ended_total", "Jobs that this server ran to their end.", *ended,
          {{"outcome", name}});
  }

  for (const std::shared_ptr<Collection>& collection : catalog.All()) {
    const prometheus::Labels labels = {
        {"collection", collection->schema().name}};
    const auto with = [&](const char* name, const std::string& value) {
      prometheus::Labels more = labels;
      more[name] = value;
      return more;
    };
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
    set("void_judgements", "Those of them whose items have changed.",
        view->head.void_judgements, labels);
    set("model_stale",
        "1 if the collection has grown fourfold since its model was trained.",
        view->model_is_stale() ? 1 : 0, labels);
    set("auto_training_paused",
        "1 while an activation has paused automatic training.",
        view->head.auto_training_paused, labels);
    if (view->head.live_score != 0) {
      set("model_score",
          "The live model's score on held-out data, when it was trained.",
          view->head.live_score / 1e6, labels);
    }
    set("trial_running", "1 while a model is on trial.",
        view->head.running_trial != 0 ? 1 : 0, labels);
    if (const auto trial = TrialOf(view->head);
        trial.ok() && trial->id() != 0) {
      set("trial_model_version", "The candidate of the running or last trial.",
          trial->candidate_version(), labels);
      for (const auto& [side, evidence] :
           {std::pair("for", trial->evidence_for()),
            {"against", trial->evidence_against()}}) {
        set("trial_evidence", "For and against that candidate; 50 decides.",
            evidence, with("side", side));
      }
    }
    for (const auto& [model, clicks] : collection->clicks.Get()) {
      const prometheus::Labels of_model = with(
          "model", model == ClickCounts::kInterleaved ? "interleaved"
                                                      : std::to_string(model));
      count("feedback_searches_total",
            "Searches whose feedback this server took.", clicks.searches,
            of_model);
      count("feedback_clicked_searches_total",
            "Those of them that had a click.", clicks.clicked, of_model);
    }
    set("applied_version", "The last write applied; replicas should agree.",
        view->head.version, labels);
  }
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(calls_->registry.Collect()) +
         serializer.Serialize(state.Collect());
}

}  // namespace nearbound
