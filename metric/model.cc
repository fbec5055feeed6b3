#include "metric/model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/status.h"
#include "metric/matrix_product.h"

namespace nearbound {
namespace {

// Rows embedded together: few enough that the intermediates stay in cache.
constexpr size_t kBlockRows = 48;

size_t OutputDimension(const ModelParameters& parameters) {
  return parameters.weights.empty()
             ? parameters.input_dimension
             : parameters.weights.size() / parameters.input_dimension;
}

Pooling PoolingOf(BaseMetric metric) {
  if (metric == BaseMetric::kDot) return Pooling::kDot;
  return metric == BaseMetric::kCosine ? Pooling::kCosine : Pooling::kEuclidean;
}

absl::Status CheckArray(const char* name, const std::vector<float>& values,
                        size_t size) {
  if (values.size() != size) {
    return InvalidArgument("the model's %s has %d values where %d are needed",
                           name, values.size(), size);
  }
  for (size_t i = 0; i < size; ++i) {
    if (!(std::abs(values[i]) <= kMaxMagnitude)) {
      return InvalidArgument(
          "the model's %s[%d] is %g; values must be finite and at most %g in "
          "magnitude",
          name, i, values[i], kMaxMagnitude);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckDistance(const Distance& distance) {
  if (distance.p != 1 && distance.p != 2) {
    return InvalidArgument("p is %d; it must be 1 or 2", distance.p);
  }
  if (!(distance.omega >= 1 / kMaxMagnitude &&
        distance.omega <= kMaxMagnitude)) {
    return InvalidArgument("omega is %g; it must be from %g to %g",
                           distance.omega, 1 / kMaxMagnitude, kMaxMagnitude);
  }
  if (distance.pooling != Pooling::kMean &&
      (distance.restriction != Restriction::kNone || distance.p != 2)) {
    return InvalidArgument(
        "Euclidean, cosine and dot pooling need p = 2 and no restriction");
  }
  return absl::OkStatus();
}

absl::Status CheckRegion(const ModelParameters& model) {
  if (model.region.empty()) return absl::OkStatus();
  if (OutputDimension(model) != model.input_dimension) {
    return InvalidArgument(
        "a model with a region must have as many outputs as inputs");
  }
  RETURN_IF_ERROR(CheckArray("region", model.region, model.input_dimension));
  RETURN_IF_ERROR(CheckArray("region_bias", {model.region_bias}, 1));
  return CheckArray("base_scale", {model.base_scale}, 1);
}

absl::Status CheckParameters(const ModelParameters& model) {
  const size_t d = model.input_dimension;
  if (d < 1 || d > kMaxDimension) {
    return InvalidArgument(
        "the model takes %d dimensions; the limit is 1 to %d", d,
        kMaxDimension);
  }
  const size_t h = OutputDimension(model);
  const size_t m = model.hidden_bias.size();
  if (h < 1 || h > kMaxDimension || m > kMaxDimension) {
    return InvalidArgument(
        "the model has %d outputs and %d hidden units; the limit is 1 to %d "
        "outputs and as many hidden units",
        h, m, kMaxDimension);
  }
  RETURN_IF_ERROR(
      CheckArray("center", model.center, model.center.empty() ? 0 : d));
  RETURN_IF_ERROR(
      CheckArray("scale", model.scale, model.scale.empty() ? 0 : d));
  RETURN_IF_ERROR(
      CheckArray("weights", model.weights, model.weights.empty() ? 0 : d * h));
  RETURN_IF_ERROR(CheckArray("hidden", model.hidden, d * m));
  RETURN_IF_ERROR(CheckArray("hidden_bias", model.hidden_bias, m));
  RETURN_IF_ERROR(CheckArray("hidden_output", model.hidden_output, m * h));
  if (!(model.radius >= 0 && model.radius <= kMaxMagnitude)) {
    return InvalidArgument("radius is %g; it must be from 0 to %g",
                           model.radius, kMaxMagnitude);
  }
  RETURN_IF_ERROR(CheckRegion(model));
  RETURN_IF_ERROR(CheckDistance(model.distance));
  return model.calibration.Validate();
}

void Clamp(std::span<float> values, float lowest = -kMaxMagnitude) {
#pragma omp simd
  for (size_t i = 0; i < values.size(); ++i) {
    const float raised = values[i] < lowest ? lowest : values[i];
    values[i] = raised > kMaxMagnitude ? kMaxMagnitude : raised;
  }
}

// In double precision, where the squares of tiny floats do not vanish.
void Normalize(std::span<float> rows, size_t width, double length) {
  for (float* row = rows.data(); row != rows.data() + rows.size();
       row += width) {
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (size_t i = 0; i < width; ++i) squares += double{row[i]} * row[i];
    const double factor = squares > 0 ? length / std::sqrt(squares) : 0;
#pragma omp simd
    for (size_t i = 0; i < width; ++i)
      row[i] = static_cast<float>(row[i] * factor);
  }
}

void CenterInput(const ModelParameters& model, std::span<float> rows) {
  const size_t d = model.input_dimension;
  if (model.normalize_input) Normalize(rows, d, 1);
  for (float* row = rows.data(); row != rows.data() + rows.size(); row += d) {
#pragma omp simd
    for (size_t i = 0; i < model.center.size(); ++i) row[i] -= model.center[i];
  }
}

void ScaleInput(const ModelParameters& model, std::span<float> rows) {
  const size_t d = model.input_dimension;
  CenterInput(model, rows);
  for (float* row = rows.data(); row != rows.data() + rows.size(); row += d) {
#pragma omp simd
    for (size_t i = 0; i < model.scale.size(); ++i) row[i] *= model.scale[i];
  }
  Clamp(rows);
}

void BlendWithBase(const ModelParameters& model, std::span<const float> rows,
                   std::span<float> embedded) {
  const size_t d = model.input_dimension;
  std::vector<float> centered(rows.begin(), rows.end());
  CenterInput(model, centered);
  for (size_t first = 0; first < rows.size(); first += d) {
    const float* base = &centered[first];
    float* learned = &embedded[first];
    double inside = model.region_bias;
#pragma omp simd reduction(+ : inside)
    for (size_t i = 0; i < d; ++i) inside += double{base[i]} * model.region[i];
    const auto share = static_cast<float>(std::clamp(inside, 0.0, 1.0));
    const float rest = (1 - share) * model.base_scale;
#pragma omp simd
    for (size_t i = 0; i < d; ++i) {
      learned[i] = share * learned[i] + rest * base[i];
    }
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Model>> Model::Create(
    ModelParameters parameters) {
  if (const float weight = parameters.keyword_weight.value_or(0);
      !(weight >= 0 && weight <= kMaxKeywordWeight)) {
    return InvalidArgument(
        "the model's keyword_weight is %g, but must be from 0 to %g", weight,
        kMaxKeywordWeight);
  }
  RETURN_IF_ERROR(CheckParameters(parameters));
  return std::shared_ptr<const Model>(new Model(std::move(parameters)));
}

std::shared_ptr<const Model> Model::Untrained(size_t dimension,
                                              BaseMetric metric) {
  return Create({.input_dimension = dimension,
                 .normalize_input = metric == BaseMetric::kCosine,
                 .distance = {.restriction = Restriction::kNone,
                              .pooling = PoolingOf(metric)}})
      .value();
}

Model::Model(ModelParameters parameters)
    : parameters_(std::move(parameters)),
      output_dimension_(OutputDimension(parameters_)) {}

void Model::Embed(std::span<const float> rows, float* out) const {
  while (!rows.empty()) {
    const size_t block = std::min(rows.size(), kBlockRows * input_dimension());
    EmbedBlock(rows.first(block), out);
    rows = rows.subspan(block);
    out += block / input_dimension() * output_dimension_;
  }
}

std::vector<float> Model::Embed(std::span<const float> rows) const {
  std::vector<float> out(rows.size() / input_dimension() * output_dimension_);
  Embed(rows, out.data());
  return out;
}

void Model::EmbedBlock(std::span<const float> rows, float* out) const {
  const ModelParameters& model = parameters_;
  const size_t d = input_dimension();
  const size_t h = output_dimension_;
  const size_t count = rows.size() / d;
  const std::span<float> embedded(out, count * h);

  std::vector<float> scaled;
  if (model.weights.empty()) {
    std::ranges::copy(rows, out);
    ScaleInput(model, embedded);
    if (!model.hidden.empty()) scaled.assign(embedded.begin(), embedded.end());
  } else {
    scaled.assign(rows.begin(), rows.end());
    ScaleInput(model, scaled);
    std::ranges::fill(embedded, 0.0F);
    AddMatrixProduct(scaled.data(), model.weights.data(), count, d, h, out);
  }
  if (const size_t m = model.hidden_bias.size(); m > 0) {
    std::vector<float> units(count * m);
    for (size_t row = 0; row < count; ++row)
      std::ranges::copy(model.hidden_bias, &units[row * m]);
    AddMatrixProduct(scaled.data(), model.hidden.data(), count, d, m,
                     units.data());
    Clamp(units, 0);
    AddMatrixProduct(units.data(), model.hidden_output.data(), count, m, h,
                     out);
  }
  if (model.radius > 0) Normalize(embedded, h, model.radius);
  if (!model.region.empty()) BlendWithBase(model, rows, embedded);
  Clamp(embedded);
}

}  // namespace nearbound
