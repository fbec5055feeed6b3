#include "training/network.h"

#include <algorithm>
#include <cmath>

#include "training/vector_math.h"

namespace nearbound::learner {
namespace {

// Drawing fresh noise would cost more than the rest of a step, so each row
// takes a stretch of one long strip.
constexpr size_t kNoiseOffsets = 1 << 16;

}  // namespace

Parameter::Parameter(const Matrix& initial, float size)
    : value(initial),
      gradient(initial.rows, initial.columns),
      average(initial),
      start_(initial),
      first_moment_(gradient),
      second_moment_(gradient),
      size_(size) {}

void Parameter::Step(float rate, float pull) {
  AdamStep({.size = value.values.size(),
            .gradient = gradient.values.data(),
            .start = start_.values.data(),
            .value = value.values.data(),
            .average = average.values.data(),
            .first_moment = first_moment_.values.data(),
            .second_moment = second_moment_.values.data()},
           ++steps_, rate * size_, pull);
  std::ranges::fill(gradient.values, 0.0F);
}

Network::Network(const Recipe& recipe, const StartingPoint& start,
                 Random& random)
    : features_(start.features),
      head_(recipe.head),
      distance_(recipe.distance()) {
  const size_t inputs = start.weights.rows;
  const size_t outputs = start.weights.columns;
  if (recipe.normalize) radius_ = recipe.deviation * std::sqrt(outputs);
  if (recipe.input_noise > 0) {
    noise_ =
        GaussianMatrix(1, kNoiseOffsets + inputs, recipe.input_noise, random)
            .values;
  }

  Matrix weights = start.weights;
  if (head_ == Head::kDiagonal) {
    weights.Reset(1, inputs);
    std::ranges::fill(weights.values, 1.0F);
  }
  Scale(weights.values, recipe.deviation);
  // The start is zero only if every item is the same.
  start_squares_ = std::max(Dot(weights.values, weights.values), 1e-12F);
  weights_ =
      Parameter(weights, std::sqrt(start_squares_ / weights.values.size()));
  if (head_ != Head::kResidual) return;

  // The hidden layer adds nothing at first, so the start is the same.
  const size_t units = recipe.hidden_units;
  const float deviation = 1 / std::sqrt(static_cast<float>(inputs));
  hidden_ =
      Parameter(GaussianMatrix(inputs, units, deviation, random), deviation);
  hidden_bias_ = Parameter(GaussianMatrix(1, units, 0.5F, random), 1);
  hidden_output_ =
      Parameter(Matrix(units, outputs), recipe.deviation / std::sqrt(units));
}

std::vector<Parameter*> Network::parameters() {
  if (head_ != Head::kResidual) return {&weights_};
  return {&weights_, &hidden_, &hidden_bias_, &hidden_output_};
}

void Network::Run(Matrix Parameter::*which, Activations& out) const {
  const size_t count = out.input.rows;
  const Matrix& weights = weights_.*which;
  out.output.Reset(count, weights.columns);
  if (head_ == Head::kDiagonal) {
    for (size_t i = 0; i < count; ++i) {
      std::ranges::transform(out.input[i], weights[0], out.output[i].begin(),
                             std::multiplies());
    }
  } else {
    AddProduct(out.input, weights, out.output);
  }
  if (head_ == Head::kResidual) {
    const Matrix& bias = hidden_bias_.*which;
    out.units.Reset(count, bias.columns);
    for (size_t i = 0; i < count; ++i) {
      std::ranges::copy(bias[0], out.units[i].begin());
    }
    AddProduct(out.input, hidden_.*which, out.units);
    const std::span<float> units = out.units.values;
#pragma omp simd
    for (size_t i = 0; i < units.size(); ++i) {
      units[i] = units[i] > 0 ? units[i] : 0;
    }
    AddProduct(out.units, hidden_output_.*which, out.output);
  }
  out.factors.clear();
  for (size_t i = 0; radius_ > 0 && i < count; ++i) {
    out.factors.push_back(Normalize(out.output[i], radius_));
  }
}

const Matrix& Network::Forward(std::span<const uint32_t> rows, Random& random) {
  last_.input = Gather(features_->rows, rows);
  for (size_t i = 0; !noise_.empty() && i < rows.size(); ++i) {
    AddScaled(last_.input[i], 1,
              std::span(noise_).subspan(random() % kNoiseOffsets));
  }
  Run(&Parameter::value, last_);
  return last_.output;
}

Matrix Network::Embed(std::span<const uint32_t> rows) const {
  Activations activations{.input = Gather(features_->rows, rows)};
  Run(&Parameter::average, activations);
  return std::move(activations.output);
}

void Network::Backward(Matrix& gradient) {
  // Normalisation discards any change along the vector itself.
  for (size_t i = 0; i < last_.factors.size(); ++i) {
    const std::span<const float> output = last_.output[i];
    AddScaled(gradient[i], -Dot(gradient[i], output) / (radius_ * radius_),
              output);
    Scale(gradient[i], last_.factors[i]);
  }
  if (head_ == Head::kDiagonal) {
    for (size_t i = 0; i < gradient.rows; ++i) {
      for (size_t k = 0; k < gradient.columns; ++k) {
        weights_.gradient[0][k] += last_.input[i][k] * gradient[i][k];
      }
    }
    return;
  }
  AddTransposedProduct(last_.input, gradient, weights_.gradient);
  if (head_ != Head::kResidual) return;

  AddTransposedProduct(last_.units, gradient, hidden_output_.gradient);
  Matrix by_units = Product(gradient, Transposed(hidden_output_.value));
  for (size_t i = 0; i < by_units.rows; ++i) {
    const std::span<float> row = by_units[i];
    const std::span<const float> units = last_.units[i];
#pragma omp simd
    for (size_t k = 0; k < row.size(); ++k) {
      const float slope = row[k];
      row[k] = units[k] > 0 ? slope : 0;
    }
    AddScaled(hidden_bias_.gradient[0], 1, row);
  }
  AddTransposedProduct(last_.input, by_units, hidden_.gradient);
}

void Network::Step(float learning_rate, float regularization) {
  const float pull = regularization / start_squares_;
  weights_.Step(learning_rate, pull);
  if (head_ != Head::kResidual) return;
  const float hidden_pull =
      regularization / static_cast<float>(hidden_.value.columns);
  hidden_.Step(learning_rate, hidden_pull);
  hidden_bias_.Step(learning_rate, hidden_pull);
  hidden_output_.Step(learning_rate, pull);
}

ModelParameters Network::Export() const {
  ModelParameters model = features_->scaling;
  model.radius = radius_;
  model.distance = distance_;
  if (head_ == Head::kDiagonal) {
    for (size_t k = 0; k < model.scale.size(); ++k) {
      model.scale[k] = std::clamp(model.scale[k] * weights_.average[0][k],
                                  -kMaxMagnitude, kMaxMagnitude);
    }
    return model;
  }
  const auto from_input = [&](const Matrix& from_features) {
    return features_->projection.values.empty()
               ? from_features.values
               : Product(features_->projection, from_features).values;
  };
  model.weights = from_input(weights_.average);
  if (head_ == Head::kResidual) {
    model.hidden = from_input(hidden_.average);
    model.hidden_bias = hidden_bias_.average.values;
    model.hidden_output = hidden_output_.average.values;
  }
  return model;
}

}  // namespace nearbound::learner
