#include "server/calls/points.h"

#include "base/status.h"

namespace nearbound {

absl::Status EmbeddedPoints::Add(const v1::Point& point, const Place& place) {
  RETURN_IF_ERROR(CheckPoint(schema_, point, place));
  if (point.has_vector()) {
    raw_.push_back(point.vector().values().data());
    queries_.emplace_back();
    return absl::OkStatus();
  }
  queries_.push_back({snapshot_.Find(point.id()), point.id()});
  return queries_.back().embedded.empty()
             ? NoSuchItem(schema_, point.id(), place)
             : absl::OkStatus();
}

absl::StatusOr<std::span<const Query>> EmbeddedPoints::Embed(Context& context) {
  constexpr size_t kRowsPerTask = 12;
  const Model& model = snapshot_.model();
  const size_t d = model.input_dimension();
  const size_t h = model.output_dimension();
  ASSIGN_OR_RETURN(
      memory_, ReserveScratch(context, queries_.size() * sizeof(Query) +
                                           raw_.size() * h * sizeof(float)));
  embedded_ = std::make_unique_for_overwrite<float[]>(raw_.size() * h);
  RETURN_IF_ERROR(context.workers.ParallelFor(
      raw_.size(), kRowsPerTask, [&](size_t begin, size_t end, int) {
        if (end == begin + 1)
          return model.Embed({raw_[begin], d}, &embedded_[begin * h]);
        std::vector<float> rows;
        rows.reserve((end - begin) * d);
        for (size_t row = begin; row < end; ++row) {
          rows.insert(rows.end(), raw_[row], raw_[row] + d);
        }
        model.Embed(rows, &embedded_[begin * h]);
      }));
  for (size_t row = 0; Query & query : queries_) {
    if (query.embedded.empty()) query.embedded = {&embedded_[h * row++], h};
  }
  return std::span<const Query>(queries_);
}

}  // namespace nearbound
