#include "training/fit/network.h"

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
      gradient(Matrix::Zero(initial.rows(), initial.cols())),
      average(initial),
      start_(initial),
      first_moment_(gradient),
      second_moment_(gradient),
      size_(size) {}

void Parameter::Step(float rate, float pull) {
  AdamStep({.size = static_cast<size_t>(value.size()),
            .gradient = gradient.data(),
            .start = start_.data(),
            .value = value.data(),
            .average = average.data(),
            .first_moment = first_moment_.data(),
            .second_moment = second_moment_.data()},
           ++steps_, rate * size_, pull);
  gradient.setZero();
}

Network::Network(const Recipe& recipe, const StartingPoint& start,
                 Random& random)
    : features_(start.features),
      head_(recipe.head),
      distance_(recipe.distance()) {
  const size_t inputs = features_->rows.cols();
  const size_t outputs = start.weights.cols();
  if (recipe.normalize) radius_ = recipe.deviation * std::sqrt(outputs);
  if (recipe.input_noise > 0) {
    noise_ =
        GaussianMatrix(1, kNoiseOffsets + inputs, recipe.input_noise, random);
  }

  const Matrix weights = recipe.deviation * start.weights;
  // The start is zero only if every item is the same.
  start_squares_ = std::max(weights.squaredNorm(), 1e-12F);
  weights_ = Parameter(weights, std::sqrt(start_squares_ / weights.size()));
  if (head_ != Head::kResidual) return;

  // The hidden layer adds nothing at first, so the start is the same.
  const size_t units = recipe.hidden_units;
  const float deviation = 1 / std::sqrt(static_cast<float>(inputs));
  hidden_ =
      Parameter(GaussianMatrix(inputs, units, deviation, random), deviation);
  hidden_bias_ = Parameter(GaussianMatrix(1, units, 0.5F, random), 1);
  hidden_output_ = Parameter(Matrix::Zero(units, outputs),
                             recipe.deviation / std::sqrt(units));
}

std::vector<Parameter*> Network::parameters() {
  if (head_ != Head::kResidual) return {&weights_};
  return {&weights_, &hidden_, &hidden_bias_, &hidden_output_};
}

void Network::Run(Matrix Parameter::*which, Activations& out) const {
  const Matrix& weights = weights_.*which;
  if (head_ == Head::kDiagonal) {
    out.output = out.input * weights.row(0).asDiagonal();
  } else {
    out.output.setZero(out.input.rows(), weights.cols());
    AddProduct(out.input, weights, out.output);
  }
  if (head_ == Head::kResidual) {
    const Matrix& bias = hidden_bias_.*which;
    out.units.resize(out.input.rows(), bias.cols());
    out.units.rowwise() = bias.row(0);
    AddProduct(out.input, hidden_.*which, out.units);
    out.units = out.units.cwiseMax(0);
    AddProduct(out.units, hidden_output_.*which, out.output);
  }
  if (radius_ > 0) out.factors = NormalizeRows(out.output, radius_);
}

const Matrix& Network::Forward(std::span<const uint32_t> rows, Random& random) {
  last_.input = Gather(features_->rows, rows);
  for (size_t i = 0; noise_.size() > 0 && i < rows.size(); ++i) {
    last_.input.row(i) +=
        noise_.segment(random() % kNoiseOffsets, last_.input.cols());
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
  for (Eigen::Index i = 0; i < last_.factors.size(); ++i) {
    const auto output = last_.output.row(i);
    const float along = gradient.row(i).dot(output) / (radius_ * radius_);
    gradient.row(i) = (gradient.row(i) - along * output) * last_.factors[i];
  }
  if (head_ == Head::kDiagonal) {
    weights_.gradient += last_.input.cwiseProduct(gradient).colwise().sum();
    return;
  }
  AddTransposedProduct(last_.input, gradient, weights_.gradient);
  if (head_ != Head::kResidual) return;

  AddTransposedProduct(last_.units, gradient, hidden_output_.gradient);
  const Matrix through = hidden_output_.value.transpose();
  const Matrix by_units = Product(gradient, through).array() *
                          (last_.units.array() > 0).cast<float>();
  hidden_bias_.gradient += by_units.colwise().sum();
  AddTransposedProduct(last_.input, by_units, hidden_.gradient);
}

void Network::Step(float learning_rate, float regularization) {
  const float pull = regularization / start_squares_;
  weights_.Step(learning_rate, pull);
  if (head_ != Head::kResidual) return;
  const float hidden_pull =
      regularization / static_cast<float>(hidden_.value.cols());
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
      model.scale[k] = std::clamp(model.scale[k] * weights_.average(0, k),
                                  -kMaxMagnitude, kMaxMagnitude);
    }
    return model;
  }
  const auto from_input = [&](const Matrix& from_features) {
    return ToVector(features_->projection.size() == 0
                        ? from_features
                        : Product(features_->projection, from_features));
  };
  model.weights = from_input(weights_.average);
  if (head_ == Head::kResidual) {
    model.hidden = from_input(hidden_.average);
    model.hidden_bias = ToVector(hidden_bias_.average);
    model.hidden_output = ToVector(hidden_output_.average);
  }
  return model;
}

}  // namespace nearbound::learner
