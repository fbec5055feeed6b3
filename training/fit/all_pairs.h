#pragma once

#include "metric/distance.h"
#include "training/matrix.h"

namespace nearbound::learner {

// The distances between every row of one matrix and every row of another, and
// their gradient, without ever storing the rows × rows × coordinates
// differences. Pools differences by the mean whatever `distance.pooling` says,
// which keeps the order; a dot product is as `distance` gives it. The sigmoid
// and tanh use the CPU's approximate reciprocal, so expect three or four
// correct digits. One object serves one thread.
class AllPairs {
 public:
  explicit AllPairs(const Distance& distance) : distance_(distance) {}

  // Returns a.rows() × b.rows() distances, valid until the next call.
  const Matrix& Forward(const MatrixView& a, const MatrixView& b);

  // Given a loss's derivatives by the last Forward's distances, sets `gradient`
  // to its derivatives by the rows of a, followed by those of b.
  void Backward(const Matrix& slopes, Matrix& gradient);

  // R as the kernels compute it, from prepared coordinates x and y.
  enum class Form {
    kLinear,    // x − y
    kRatio,     // (x − y) / (x + y), which is tanh((log x − log y) / 2)
    kHalfTanh,  // tanh((x − y) / 2), for coordinates whose exp would overflow
    kSoftSign,
    kArctan,
    kIsru,
  };

 private:
  void Prepare(const MatrixView& a, const MatrixView& b);

  Distance distance_;
  Form form_ = Form::kLinear;
  float input_scale_ = 1;
  size_t width_ = 0;
  Matrix a_;  // Differences have them prepared and padded to whole blocks.
  Matrix b_;
  Matrix distances_;
  // Scratch space, kept to spare allocations.
  Matrix padded_;
  Matrix panel_;
  Matrix panel_gradient_;
  Matrix a_gradient_;
};

}  // namespace nearbound::learner
