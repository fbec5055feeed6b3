#include "cli/reports.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/files/json_lines.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

using absl::StrCat;
using absl::StrFormat;

std::string Percent(double share) { return StrFormat("%.1f%%", 100 * share); }

std::string Shape(const v1::ModelSummary& summary) {
  return StrFormat("%s, %d to %d dimensions, restriction %s, p = %d",
                   Word(summary.head()), summary.input_dimension(),
                   summary.output_dimension(), Word(summary.restriction()),
                   summary.p());
}

std::string AutoTrainingText(const v1::Collection& collection) {
  const v1::AutoTraining& setting = collection.auto_training();
  if (setting.after_judgements() == 0) return "off";
  return StrCat("after ", Counted(setting.after_judgements(), "new judgement"),
                setting.label_field().empty() ? "" : " --label-field ",
                setting.label_field(), " ", AsOptions(setting.options()),
                collection.auto_training_paused() ? " (paused)" : "");
}

std::string VectorColumnsText(const v1::Collection& collection) {
  constexpr int kShown = 12;
  const auto& names = collection.vector_columns();
  if (names.size() <= kShown) return absl::StrJoin(names, ", ");
  return StrCat(absl::StrJoin(names.begin(), names.begin() + kShown - 2, ", "),
                ", ..., ", *names.rbegin());
}

void PrintFields(const v1::Collection& collection) {
  const auto append_type = [](std::string* text, int type) {
    *text += Word(static_cast<v1::Field::Type>(type));
  };
  Table table = {{"FIELD", "TYPE"}};
  for (const v1::Field& field : collection.fields()) {
    table.push_back(
        {field.name(), field.types().empty()
                           ? "(only empty lists so far)"
                           : absl::StrJoin(field.types(), ", ", append_type)});
  }
  PrintTable(std::move(table));
}

std::string MeasureName(v1::Measure measure) {
  switch (measure) {
    case v1::MEASURE_NDCG:
      return "nDCG@10";
    case v1::MEASURE_ESTIMATED_NDCG:
      return "Estimated nDCG@10";
    case v1::MEASURE_PRECISION:
      return "Precision@10";
    case v1::MEASURE_ESTIMATED_PRECISION:
      return "Estimated precision@10";
    case v1::MEASURE_SIMILAR_RANK:
      return "Rank score of similar pairs";
    default:
      return "Score";
  }
}

std::string GainRange(const v1::Interval& gain) {
  return StrFormat("%+.1f to %+.1f", 100 * gain.low(), 100 * gain.high());
}

template <typename Scored>
std::string FirstHit(const Scored& model) {
  return model.has_first_hit() ? Percent(model.first_hit().value()) : "";
}

// The cells under ScoreHeadings.
std::vector<std::string> ScoreCells(const v1::ScoredModel& model,
                                    int live_version) {
  return {Percent(model.score().value()), FirstHit(model),
          model.version() == live_version
              ? ""
              : StrFormat("%+.1f (%s)", 100 * model.gain().value(),
                          GainRange(model.gain()))};
}

std::vector<std::string> ScoreHeadings() {
  return {"SCORE", "FIRST HIT", "GAIN ON LIVE"};
}

void PrintScoreLegend(const v1::ScoreModelsResponse& scores) {
  PrintLine(StrFormat(
      "\nScore: %s on the same %d held-out queries. Gains are in points, with "
      "90%% intervals.",
      MeasureName(scores.measure()), scores.query_count()));
}

void Append(const std::vector<std::string>& cells,
            std::vector<std::string>& row) {
  row.insert(row.end(), cells.begin(), cells.end());
}

void PrintReportScores(const v1::TrainingReport& report) {
  Table table = {{"Held out", MeasureName(report.measure()), "90% interval",
                  "First hit", "Pair AUC"}};
  const auto add = [&](const std::string& name, const v1::ModelScore& model) {
    const v1::Interval& score = model.score();
    table.push_back({name, Percent(score.value()),
                     Percent(score.low()) + " to " + Percent(score.high()),
                     FirstHit(model),
                     model.has_auc() ? StrFormat("%.3f", model.auc()) : ""});
  };
  if (report.live_version() == 0) {
    add("Raw vectors (model 0)", report.live());
  } else {
    add("Raw vectors", report.raw());
    add(StrCat("Model ", report.live_version(), ", live before"),
        report.live());
  }
  add("New model", report.candidate());
  const v1::Interval& gain = report.gain();
  table.push_back({"Gain in points", StrFormat("%+.1f", 100 * gain.value()),
                   GainRange(gain), "", ""});
  PrintFilledColumns(std::move(table), "");
}

// Such as "3 pairs, 1 triplet", without those that are 0.
std::string Tally(
    std::initializer_list<std::pair<int64_t, const char*>> counts) {
  std::vector<std::string> parts;
  for (const auto& [count, noun] : counts) {
    if (count != 0) parts.push_back(Counted(count, noun));
  }
  return parts.empty() ? "none" : absl::StrJoin(parts, ", ");
}

void PrintReport(const v1::TrainingReport& report) {
  PrintLine(report.explanation());
  PrintLine("");
  if (report.has_gain()) {
    PrintReportScores(report);
    PrintLine("");
  }
  const v1::TrainingCounts& counts = report.counts();
  Table table = {
      {"Data", Tally({{counts.items(), "item"},
                      {counts.pairs(), "pair"},
                      {counts.triplets(), "triplet"},
                      {counts.labelled_items(), "class label"}})},
      {"Held out", Tally({{counts.held_out_anchors(), "anchor"},
                          {counts.held_out_judgements(), "judgement"}})},
      {"Doubtful",
       Tally({{counts.skipped_judgements(), "skipped judgement"},
              {counts.contradictory_judgements(), "contradictory pair"}})},
      {"Tried", Counted(std::max(report.trials_size(), 1), "recipe")}};
  if (const auto& curve = report.loss_curve(); !curve.empty()) {
    table.push_back(
        {"Loss", StrFormat("%.4g to %.4g in %s", curve[0].loss(),
                           curve.rbegin()->loss(),
                           Counted(curve.rbegin()->step(), "step"))});
  }
  if (report.has_keyword_weight())
    table.push_back(
        {"Keyword weight", StrFormat("%.2f", report.keyword_weight())});
  table.push_back({"Recipe", AsOptions(report.recipe())});
  PrintTable(std::move(table));
}

// Such as "won against 2 (31 to 9)", in queries won and lost.
std::string TrialSummary(const v1::ModelTrial& trial) {
  return StrFormat("%s against %d (%d to %d)", Word(trial.state()),
                   trial.live_version(),
                   trial.judged().wins() + trial.clicked().wins(),
                   trial.judged().losses() + trial.clicked().losses());
}

void PrintCopy(const v1::Job& job) {
  const v1::Copy& copy = job.copy();
  for (const v1::ScoredModel& model : copy.comparison().models()) {
    PrintLine(StrFormat(
        "%s on the same %d held-out queries: %s in %s, %s in %s (%+.1f points; "
        "90%% interval %s).",
        MeasureName(copy.comparison().measure()),
        copy.comparison().query_count(),
        Percent(model.score().value() - model.gain().value()), copy.source(),
        Percent(model.score().value()), job.collection(),
        100 * model.gain().value(), GainRange(model.gain())));
  }
  if (copy.stranded_judgement_count() + copy.stranded_feedback_count() > 0) {
    PrintLine("Left behind, as their queries have no text: " +
              Tally({{copy.stranded_judgement_count(), "judgement"},
                     {copy.stranded_feedback_count(), "search"}}) +
              ".");
  }
  if (job.state() != v1::Job::RUNNING || !copy.ready()) return;
  PrintLine(
      StrFormat("To switch, move the alias with `nearbound aliases set ALIAS "
                "%s`. To stop following, run `nearbound jobs cancel %s %d`.",
                job.collection(), job.collection(), job.id()));
}

std::string StarterOf(const v1::Job& job) {
  if (job.has_won_trial()) return "trial";
  return job.automatic() ? "new judgements" : "request";
}

std::string FateOfModel(const v1::Job& job) {
  if (job.has_won_trial()) {
    return job.activated() ? "won its trial and went live" : "won its trial";
  }
  if (job.activated()) return "went live";
  return job.on_trial() ? "went on trial" : "was turned down";
}

// What has become of a job, beyond its state.
std::string Outcome(const v1::Job& job) {
  if (job.state() == v1::Job::SUCCEEDED) {
    if (job.has_copy()) return "took over from " + job.copy().source();
    if (job.has_deduplication()) return FindingsText(job.deduplication());
    return StrFormat("model %d %s", job.model_version(), FateOfModel(job));
  }
  if (job.state() != v1::Job::RUNNING) return job.error();
  return StrFormat("%.0f%%, %s", 100 * job.progress(), job.stage());
}

}  // namespace

std::string MetadataText(
    const google::protobuf::Map<std::string, v1::Value>& metadata) {
  std::map<std::string, std::string> sorted;
  for (const auto& [name, value] : metadata) sorted[name] = ToJsonText(value);
  return absl::StrJoin(sorted, " ", absl::PairFormatter("="));
}

std::string ProbabilityText(bool known, float probability) {
  return known ? absl::StrFormat("%.3f", probability) : "";
}

void PrintCollection(const v1::Collection& collection) {
  Table table = {
      {"Name", collection.name()},
      {"Dimension", StrCat(collection.dimension())},
      {"Metric", Word(collection.metric())},
      {"Items",
       StrFormat("%d (%d waiting to be indexed)", collection.item_count(),
                 collection.unindexed_count())},
      {"Judgements", StrFormat("%d (%d void)", collection.judgement_count(),
                               collection.void_judgement_count())},
      {"Feedback", Counted(collection.feedback_count(), "search")},
      {"New since training",
       StrFormat("%d (judgements, and searches with clicks)",
                 collection.new_judgement_count())},
      {"Model",
       StrCat(collection.model_version(),
              collection.model_stale() ? " (stale: train again)" : "")},
      {"Automatic training", AutoTrainingText(collection)},
      {"Recall@10", collection.has_measured_recall()
                        ? StrFormat("%.3f", collection.measured_recall())
                        : "1 (every item is scanned)"},
      {"Memory", StrFormat("%.1f MB", collection.memory_bytes() / 1e6)},
      {"Created", collection.create_time()}};
  if (const v1::TextSettings& text = collection.text(); collection.has_text()) {
    table.push_back({"Text", StrFormat("the field %s, language %s, %s",
                                       text.field(), text.language(),
                                       text.embedder().empty()
                                           ? "no embedder"
                                           : "embedder " + text.embedder())});
  }
  if (collection.has_trial()) {
    table.push_back({"Trial", collection.trial().explanation()});
  }
  if (!collection.vector_columns().empty()) {
    table.push_back({"Vector columns", VectorColumnsText(collection)});
  }
  if (!collection.problem().empty()) {
    table.push_back({"Problem", collection.problem()});
  }
  PrintTable(std::move(table));
  if (!collection.fields().empty()) {
    PrintLine("");
    PrintFields(collection);
  }
}

void PrintCollections(const v1::ListCollectionsResponse& reply) {
  Table table = {{"NAME", "DIMENSION", "METRIC", "ITEMS", "JUDGEMENTS", "MODEL",
                  "PROBLEM"}};
  for (const v1::Collection& collection : reply.collections()) {
    table.push_back({collection.name(), StrCat(collection.dimension()),
                     Word(collection.metric()), StrCat(collection.item_count()),
                     StrCat(collection.judgement_count()),
                     StrCat(collection.model_version()), collection.problem()});
  }
  PrintFilledColumns(std::move(table), "There are no collections.");
}

std::string FindingsText(const v1::Deduplication& found) {
  return StrCat("found ", Counted(found.duplicate_count(), "duplicate"), " in ",
                Counted(found.cluster_count(), "cluster"), ", among ",
                Counted(found.item_count(), "item"));
}

void PrintJob(const v1::Job& job) {
  const std::string outcome = Outcome(job);
  PrintLine(StrCat("Job ", job.id(), " ", Word(job.state()),
                   outcome.empty() ? "" : ": ", outcome, "."));
  if (job.has_report()) PrintReport(job.report());
  if (job.has_copy()) PrintCopy(job);
  if (job.has_won_trial()) PrintTrial(job.won_trial());
  if (job.on_trial()) {
    PrintLine("");
    PrintLine(
        "The live model answers searches until the trial is settled. "
        "`nearbound trials show` says how it stands.");
  }
}

void PrintJobs(const v1::ListJobsResponse& reply) {
  Table table = {{"JOB", "STATE", "STARTED BY", "CREATED", "OUTCOME"}};
  for (const v1::Job& job : reply.jobs()) {
    table.push_back({StrCat(job.id()), Word(job.state()), StarterOf(job),
                     job.create_time(), Outcome(job)});
  }
  PrintFilledColumns(std::move(table), "There are no jobs.");
}

void PrintTrial(const v1::ModelTrial& trial) {
  if (trial.state() == v1::ModelTrial::STATE_UNSPECIFIED) {
    PrintLine("There has been no trial.");
    return;
  }
  const auto tally = [](const v1::ModelTrial::Tally& counts) {
    return StrFormat("%d won, %d lost, %d tied", counts.wins(), counts.losses(),
                     counts.ties());
  };
  Table table = {
      {"Trial", Word(trial.state())},
      {"Judged queries", tally(trial.judged())},
      {"Interleaved searches", tally(trial.clicked())},
      {"Evidence", StrFormat("%.3g for, %.3g against (50 settles it)",
                             trial.evidence_for(), trial.evidence_against())},
      {"Started", trial.start_time()}};
  if (!trial.end_time().empty()) table.push_back({"Ended", trial.end_time()});
  if (trial.has_job()) table.push_back({"Activating job", StrCat(trial.job())});
  PrintLine(trial.explanation());
  PrintLine("");
  PrintTable(std::move(table));
}

void PrintModel(const v1::Model& model) {
  PrintLine(StrFormat("Model %d (%s%s): %s%s.", model.version(),
                      Word(model.origin()), model.live() ? ", live" : "",
                      Shape(model.summary()),
                      model.summary().calibrated() ? ", calibrated" : ""));
  if (model.has_report()) PrintReport(model.report());
  if (model.has_trial()) {
    PrintLine("");
    PrintTrial(model.trial());
  }
}

void PrintModels(const v1::ListModelsResponse& reply,
                 const v1::ScoreModelsResponse& scores) {
  const bool scored = scores.models_size() == reply.models_size();
  Table table = {{"MODEL", "LIVE", "ORIGIN", "VERDICT", "TRIAL"}};
  if (scored) Append(ScoreHeadings(), table.back());
  Append({"CREATED", "SHAPE"}, table.back());
  for (int i = 0; const v1::Model& model : reply.models()) {
    table.push_back({StrCat(model.version()), model.live() ? "yes" : "",
                     Word(model.origin()),
                     model.has_report() ? Word(model.report().verdict()) : "",
                     model.has_trial() ? TrialSummary(model.trial()) : ""});
    if (scored) {
      Append(ScoreCells(scores.models(i++), scores.live_version()),
             table.back());
    }
    Append({model.create_time(), Shape(model.summary())}, table.back());
  }
  PrintFilledColumns(std::move(table), "");
  if (scored) PrintScoreLegend(scores);
}

void PrintScores(const v1::ScoreModelsResponse& reply) {
  Table table = {{"MODEL", "LIVE"}};
  Append(ScoreHeadings(), table.back());
  for (const v1::ScoredModel& model : reply.models()) {
    table.push_back({StrCat(model.version()),
                     model.version() == reply.live_version() ? "yes" : ""});
    Append(ScoreCells(model, reply.live_version()), table.back());
  }
  PrintFilledColumns(std::move(table), "");
  PrintScoreLegend(reply);
}

void PrintEvaluation(const v1::EvaluateModelResponse& reply) {
  const v1::Evaluation& scores = reply.evaluation();
  Table table = {{"Model", StrCat(reply.model_version())}};
  if (scores.has_precision_at_k()) {
    table.insert(
        table.end(),
        {{"Queries", StrCat(scores.query_count())},
         {StrCat("Precision@", scores.k()), Percent(scores.precision_at_k())},
         {StrCat("Recall@", scores.k()), Percent(scores.recall_at_k())},
         {StrCat(scores.k(), "-NN error"), Percent(scores.knn_error())}});
  }
  if (scores.similar_pair_count() + scores.dissimilar_pair_count() > 0) {
    table.insert(table.end(),
                 {{"Pairs", StrFormat("%d similar, %d dissimilar",
                                      scores.similar_pair_count(),
                                      scores.dissimilar_pair_count())},
                  {"AUC", scores.has_auc() ? StrFormat("%.3f", scores.auc())
                                           : "needs pairs of both kinds"}});
  }
  PrintTable(std::move(table));
}

}  // namespace nearbound
