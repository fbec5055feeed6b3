#include "server/store/model_records.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/status.h"
#include "metric/model_file.h"
#include "server/store/records.h"
#include "server/store/trials.h"

namespace nearbound {
namespace {

v1::Restriction ToProto(Restriction restriction) {
  return std::ranges::find(kRestrictions, restriction,
                           &std::pair<Restriction, v1::Restriction>::first)
      ->second;
}

v1::ModelSummary Summarize(const Model& model) {
  const ModelParameters& parameters = model.parameters();
  const size_t hidden_units = parameters.hidden_bias.size();
  v1::ModelSummary message;
  message.set_head(hidden_units > 0             ? v1::HEAD_RESIDUAL
                   : parameters.weights.empty() ? v1::HEAD_DIAGONAL
                                                : v1::HEAD_LINEAR);
  message.set_input_dimension(static_cast<int32_t>(model.input_dimension()));
  message.set_output_dimension(static_cast<int32_t>(model.output_dimension()));
  message.set_hidden_units(static_cast<int32_t>(hidden_units));
  message.set_restriction(ToProto(model.distance().restriction));
  message.set_p(model.distance().p);
  message.set_calibrated(!model.calibration().empty());
  return message;
}

}  // namespace

absl::Status AddModel(store::Connection& db, store::Head& head, int64_t version,
                      const Model& model, v1::Model description) {
  if (model.input_dimension() != head.dimension) {
    return InvalidArgument(
        "the model takes vectors of %d values, but collection \"%s\" holds "
        "vectors of %d",
        model.input_dimension(), head.name, head.dimension);
  }
  if (description.create_time().empty()) {
    ASSIGN_OR_RETURN(const int64_t now, db.Now());
    description.set_create_time(FormatTime(now));
  }
  *description.mutable_summary() = Summarize(model);
  store::ModelRow row = {.version = version,
                         .description = description.SerializeAsString(),
                         .file = WriteModelFile(model)};
  row.hash = static_cast<int64_t>(StableHash(row.file));
  return store::InsertModel(db, head, row);
}

absl::Status AddBaseModel(store::Connection& db, store::Head& head) {
  v1::Model description;
  description.set_origin(v1::Model::BASE);
  RETURN_IF_ERROR(AddModel(db, head, 0,
                           *Model::Untrained(head.dimension, head.metric),
                           description));
  return ActivateModel(db, head, 0);
}

absl::Status ActivateModel(store::Connection& db, store::Head& head,
                           int64_t version) {
  ASSIGN_OR_RETURN(
      const store::ModelRow row,
      store::ReadModel(db, head, version, store::ModelFile::kOmit));
  v1::Model description;
  RETURN_IF_ERROR(Decode(row.description, description));
  RETURN_IF_ERROR(
      StopTrial(db, head, absl::StrFormat("model %d went live", version)));
  if (version != head.live_model) {
    head.previous_model = head.live_model;
    head.previous_hash = head.live_hash;
  }
  ++head.activation;
  head.live_model = version;
  head.live_hash = row.hash;
  head.live_trained_items = description.trained_item_count();
  head.live_score =
      std::llround(1e6 * description.report().candidate().score().value());
  return absl::OkStatus();
}

absl::Status DescribeModel(const store::Head& head, const store::ModelRow& row,
                           v1::Model& description) {
  RETURN_IF_ERROR(Decode(row.description, description));
  description.set_collection(head.name);
  description.set_version(row.version);
  description.set_live(row.version == head.live_model);
  if (head.running_trial != 0 && row.version == head.trial_model)
    return Decode(head.trial, *description.mutable_trial());
  return absl::OkStatus();
}

}  // namespace nearbound
