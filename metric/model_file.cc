#include "metric/model_file.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "base/hash.h"
#include "base/status.h"

namespace nearbound {
namespace {

using nlohmann::json;

constexpr int kNewestVersion = 2;
constexpr const char* kFormatName = "nearbound-model";
constexpr const char* kSettingsKey = "__metadata__";
constexpr size_t kMaxHeaderBytes = 16 << 10;

// In the order of the enumerators.
constexpr std::array kRestrictionNames = {"none",   "sigmoid", "softsign",
                                          "arctan", "tanh",    "isru"};
constexpr std::array kPoolingNames = {"mean", "euclidean", "cosine", "dot"};
constexpr std::array kBooleanNames = {"false", "true"};

// Calls visit(name, values, rows) for every array; `rows` is 0 for a vector.
template <typename Parameters, typename Visit>
void ForEachArray(Parameters& model, Visit visit) {
  visit("center", model.center, 0);
  visit("scale", model.scale, 0);
  visit("weights", model.weights, model.input_dimension);
  visit("hidden", model.hidden, model.input_dimension);
  visit("hidden_bias", model.hidden_bias, 0);
  visit("hidden_output", model.hidden_output, model.hidden_bias.size());
  visit("region", model.region, 0);
  auto& [near, far, by_distance] = model.calibration;
  visit("calibration_near_weights", near.weights, 0);
  visit("calibration_near_knots", near.correction.knots, 0);
  visit("calibration_near_probabilities", near.correction.probabilities, 0);
  visit("calibration_far_weights", far.weights, 0);
  visit("calibration_far_knots", far.correction.knots, 0);
  visit("calibration_far_probabilities", far.correction.probabilities, 0);
  visit("calibration_distances", by_distance.knots, 0);
  visit("calibration_probabilities", by_distance.probabilities, 0);
}

// The oldest that can hold the model. A model is known by the hash of its file,
// so one that was read from version 1 must be written as it was.
int VersionFor(const ModelParameters& model) {
  const bool needs_2 = !model.region.empty() || model.distance.is_dot() ||
                       model.calibration.uses_neighborhood() ||
                       model.keyword_weight;
  return needs_2 ? 2 : 1;
}

// Under another name with a region, so that a user's reader that knows of none
// fails and does not embed wrongly.
const char* RadiusKey(bool has_region) {
  return has_region ? "region_radius" : "radius";
}

json Shape(size_t size, size_t rows) {
  return rows == 0 ? json::array({size}) : json::array({rows, size / rows});
}

template <typename Number>
absl::Status ReadNumber(const json& settings, const char* key, Number& number) {
  const auto text = settings.at(key).get<std::string>();
  bool parsed = false;
  if constexpr (std::is_integral_v<Number>) {
    parsed = absl::SimpleAtoi(text, &number);
  } else {
    parsed = absl::SimpleAtof(text, &number);
  }
  if (parsed) return absl::OkStatus();
  return InvalidArgument(
      "the model file's %s is \"%s\", which is not a usable number", key, text);
}

template <typename Choice>
absl::Status ReadChoice(const json& settings, const char* key,
                        std::span<const char* const> names, Choice& choice) {
  const auto text = settings.at(key).get<std::string>();
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) {
    return InvalidArgument(
        "the model file's %s is \"%s\"; it must be one of %s", key, text,
        absl::StrJoin(names, ", "));
  }
  choice = static_cast<Choice>(found - names.begin());
  return absl::OkStatus();
}

absl::Status ReadSettings(const json& settings, ModelParameters& model) {
  if (settings.at("format") != kFormatName) {
    return InvalidArgument("this is not a Nearbound model file");
  }
  int version = 0;
  RETURN_IF_ERROR(ReadNumber(settings, "version", version));
  if (version < 1 || version > kNewestVersion) {
    return InvalidArgument(
        "the model file has format version %d, but this release reads versions "
        "1 to %d; upgrade Nearbound",
        version, kNewestVersion);
  }
  RETURN_IF_ERROR(
      ReadNumber(settings, "input_dimension", model.input_dimension));
  RETURN_IF_ERROR(ReadChoice(settings, "normalize_input", kBooleanNames,
                             model.normalize_input));
  RETURN_IF_ERROR(ReadNumber(
      settings, RadiusKey(settings.contains("region_bias")), model.radius));
  if (settings.contains("keyword_weight")) {
    RETURN_IF_ERROR(
        ReadNumber(settings, "keyword_weight", model.keyword_weight.emplace()));
  }
  Distance& distance = model.distance;
  RETURN_IF_ERROR(ReadChoice(settings, "restriction", kRestrictionNames,
                             distance.restriction));
  RETURN_IF_ERROR(ReadNumber(settings, "p", distance.p));
  RETURN_IF_ERROR(ReadNumber(settings, "omega", distance.omega));
  return ReadChoice(settings, "pooling", kPoolingNames, distance.pooling);
}

absl::Status ReadArray(const char* name, const json& entry,
                       std::string_view data, size_t rows,
                       std::vector<float>& values) {
  if (entry.at("dtype") != "F32") {
    return InvalidArgument("the model file's %s must have the type F32", name);
  }
  const json& offsets = entry.at("data_offsets");
  if (!offsets.at(0).is_number_unsigned() ||
      !offsets.at(1).is_number_unsigned()) {
    return InvalidArgument("the model file's %s has malformed offsets", name);
  }
  const auto begin = offsets[0].get<uint64_t>();
  const auto end = offsets[1].get<uint64_t>();
  if (begin >= end || end > data.size() || (end - begin) % sizeof(float) != 0) {
    return InvalidArgument("the model file's %s is empty or cut short", name);
  }
  values.resize((end - begin) / sizeof(float));
  if (const json shape = Shape(values.size(), rows);
      entry.at("shape") != shape) {
    return InvalidArgument("the model file's %s must have the shape %s", name,
                           shape.dump());
  }
  std::memcpy(values.data(), &data[begin], end - begin);
  return absl::OkStatus();
}

absl::StatusOr<ModelParameters> ReadParameters(const json& header,
                                               std::string_view data) {
  ModelParameters model;
  RETURN_IF_ERROR(ReadSettings(header.at(kSettingsKey), model));
  if (header.contains("region")) {
    const json& settings = header[kSettingsKey];
    RETURN_IF_ERROR(ReadNumber(settings, "region_bias", model.region_bias));
    RETURN_IF_ERROR(ReadNumber(settings, "base_scale", model.base_scale));
  }
  absl::Status status;
  size_t entries_read = 1;
  ForEachArray(
      model, [&](const char* name, std::vector<float>& values, size_t rows) {
        if (!header.contains(name)) return;
        status.Update(ReadArray(name, header[name], data, rows, values));
        ++entries_read;
      });
  RETURN_IF_ERROR(status);
  if (entries_read != header.size()) {
    return InvalidArgument(
        "the model file holds an array that is not part of a model");
  }
  return model;
}

}  // namespace

std::string WriteModelFile(const Model& model) {
  const ModelParameters& parameters = model.parameters();
  const Distance& distance = parameters.distance;
  json header;
  header[kSettingsKey] = {
      {"format", kFormatName},
      {"version", std::to_string(VersionFor(parameters))},
      {"input_dimension", std::to_string(parameters.input_dimension)},
      {"normalize_input", kBooleanNames[parameters.normalize_input]},
      {RadiusKey(!parameters.region.empty()),
       absl::StrFormat("%.9g", parameters.radius)},
      {"restriction",
       kRestrictionNames[static_cast<int>(distance.restriction)]},
      {"p", std::to_string(distance.p)},
      {"omega", absl::StrFormat("%.9g", distance.omega)},
      {"pooling", kPoolingNames[static_cast<int>(distance.pooling)]},
  };
  if (!parameters.region.empty()) {
    header[kSettingsKey].update(
        {{"region_bias", absl::StrFormat("%.9g", parameters.region_bias)},
         {"base_scale", absl::StrFormat("%.9g", parameters.base_scale)}});
  }
  if (parameters.keyword_weight) {
    header[kSettingsKey]["keyword_weight"] =
        absl::StrFormat("%.9g", *parameters.keyword_weight);
  }
  std::string data;
  ForEachArray(parameters, [&](const char* name,
                               const std::vector<float>& values, size_t rows) {
    if (values.empty()) return;
    const size_t begin = data.size();
    data += AsBytes<float>(values);
    header[name] = {{"dtype", "F32"},
                    {"shape", Shape(values.size(), rows)},
                    {"data_offsets", {begin, data.size()}}};
  });
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');  // Aligns the arrays.
  const uint64_t length = text.size();
  return std::string(AsBytes<uint64_t>({&length, 1})) + text + data;
}

absl::StatusOr<std::shared_ptr<const Model>> ReadModelFile(
    std::string_view bytes) {
  uint64_t length = 0;
  if (bytes.size() >= sizeof length) {
    std::memcpy(&length, bytes.data(), sizeof length);
    bytes.remove_prefix(sizeof length);
  }
  if (length == 0 || length > std::min(bytes.size(), kMaxHeaderBytes)) {
    return InvalidArgument(
        "this is not a Nearbound model file, or it is cut short");
  }
  try {
    ASSIGN_OR_RETURN(ModelParameters parameters,
                     ReadParameters(json::parse(bytes.substr(0, length)),
                                    bytes.substr(length)));
    return Model::Create(std::move(parameters));
  } catch (const json::exception& error) {
    return InvalidArgument("the model file's header is malformed: %s",
                           error.what());
  }
}

}  // namespace nearbound
