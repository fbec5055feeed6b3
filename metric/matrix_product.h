#pragma once

#include <cstddef>

namespace nearbound {

// out += a · b, for dense row-major a (rows × inner), b (inner × columns) and
// out (rows × columns).
//
// Each output is summed in the order of `inner`, whatever the number of rows.
// BLAS makes no such promise, and it is what lets a vector embed to the same
// bits alone as in a batch: an item is at distance 0 from itself, and replicas
// that took their writes in other batches rank alike.
void AddMatrixProduct(const float* a, const float* b, size_t rows, size_t inner,
                      size_t columns, float* out);

// out += aᵀ · b, where a is inner × rows.
void AddTransposedProduct(const float* a, const float* b, size_t rows,
                          size_t inner, size_t columns, float* out);

}  // namespace nearbound
