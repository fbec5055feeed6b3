// The trainable part of a model: the head, and the normalisation after it.
#pragma once

#include <vector>

#include "metric/model.h"
#include "training/fit/starts.h"
#include "training/matrix.h"
#include "training/options.h"

namespace nearbound::learner {

// A tensor with its state under Adam.
struct Parameter {
  Parameter() = default;
  // `size` is the magnitude that learning rates are relative to.
  Parameter(const Matrix& initial, float size);

  // Steps along `gradient` plus pull · (value − start), then clears `gradient`.
  void Step(float rate, float pull);

  Matrix value;
  Matrix gradient;
  // Of the recent values: less noisy than the last, and what models are made
  // of.
  Matrix average;

 private:
  Matrix start_;
  Matrix first_moment_;
  Matrix second_moment_;
  float size_ = 0;
  int steps_ = 0;
};

class Network {
 public:
  // The start's features must outlive this.
  Network(const Recipe& recipe, const StartingPoint& start, Random& random);

  // Embeds the rows, plus the recipe's noise, with the current weights. Valid
  // until the next call.
  const Matrix& Forward(std::span<const uint32_t> rows, Random& random);

  // Adds to each parameter's gradient, given a loss's derivatives by the last
  // Forward's result. Overwrites `gradient`.
  void Backward(Matrix& gradient);

  // Steps on the gradient of loss + λ/2 · |weights − start|² / |start|².
  void Step(float learning_rate, float regularization);

  // Embeds the rows with the averaged weights. Thread-safe.
  Matrix Embed(std::span<const uint32_t> rows) const;

  // A model that embeds raw vectors as Embed does their rows.
  ModelParameters Export() const;

  std::vector<Parameter*> parameters();

 private:
  struct Activations {
    Matrix input;
    Matrix units;
    Matrix output;
    Eigen::VectorXf factors;  // By which each row was normalised.
  };

  // Fills in the rest of `out` from its input.
  void Run(Matrix Parameter::*which, Activations& out) const;

  const Features* features_;
  Head head_;
  Distance distance_;
  float radius_ = 0;
  float start_squares_ = 0;
  Parameter weights_;  // One row for a diagonal head.
  Parameter hidden_;
  Parameter hidden_bias_;
  Parameter hidden_output_;
  RowVector noise_;
  Activations last_;
};

}  // namespace nearbound::learner
