#include "server/calls/points.h"

#include "base/status.h"

namespace nearbound {

absl::Status EmbeddedPoints::Add(const v1::Point& point, const Place& place) {
  RETURN_IF_ERROR(CheckPoint(schema_, point, place));
  if (point.has_vector()) {
    const std::span<const float> values = ValuesOf(point.vector());
    raw_.insert(raw_.end(), values.begin(), values.end());
    queries_.emplace_back();
    return absl::OkStatus();
  }
  queries_.push_back({snapshot_.Find(point.id()), point.id()});
  return queries_.back().embedded.empty()
             ? NoSuchItem(schema_, point.id(), place)
             : absl::OkStatus();
}

absl::StatusOr<std::span<const Query>> EmbeddedPoints::Embed(
    const Workers& workers) {
  constexpr size_t kRowsPerTask = 48;
  const Model& model = snapshot_.model();
  const size_t d = model.input_dimension();
  const size_t h = model.output_dimension();
  embedded_.resize(raw_.size() / d * h);
  RETURN_IF_ERROR(workers.ParallelFor(
      raw_.size() / d, kRowsPerTask, [&](size_t begin, size_t end, int) {
        model.Embed({&raw_[begin * d], (end - begin) * d},
                    &embedded_[begin * h]);
      }));
  for (size_t row = 0; Query & query : queries_) {
    if (query.embedded.empty()) query.embedded = {&embedded_[h * row++], h};
  }
  return std::span<const Query>(queries_);
}

}  // namespace nearbound
