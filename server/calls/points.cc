#include "server/calls/points.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"

namespace nearbound {
namespace {

// Brings a point back to where the model's outputs lie: within its bound, and
// on its sphere if it has one.
void Confine(const Model& model, std::span<float> point) {
  const ModelParameters& parameters = model.parameters();
  double radius = parameters.region.empty() ? parameters.radius : 0;
  if (model.distance().pooling == Pooling::kCosine) radius = 1;
  double squares = 0;
  for (const double value : point) squares += value * value;
  const double factor =
      radius > 0 && squares > 0 ? radius / std::sqrt(squares) : 1;
  for (float& value : point)
    value = std::clamp<float>(value * factor, -kMaxMagnitude, kMaxMagnitude);
}

}  // namespace

absl::Status EmbeddedPoints::Add(const v1::Point& point, const Place& place) {
  RETURN_IF_ERROR(CheckPoint(schema_, point, place));
  if (point.has_vector()) {
    raw_.push_back(point.vector().values().data());
    queries_.push_back(
        {.text = mixes_keywords_ ? point.text() : std::string_view()});
    return absl::OkStatus();
  }
  queries_.push_back({snapshot_.Find(point.id()), point.id()});
  return queries_.back().embedded.empty()
             ? NoSuchItem(schema_, point.id(), place)
             : absl::OkStatus();
}

absl::Status EmbeddedPoints::AddAll(
    const google::protobuf::RepeatedPtrField<v1::Point>& points,
    const char* list) {
  for (size_t i = 0; i < points.size(); ++i)
    RETURN_IF_ERROR(Add(points[i], {list, i}));
  return absl::OkStatus();
}

absl::Status EmbeddedPoints::AddKeywords(
    const google::protobuf::RepeatedPtrField<v1::Point>& points) {
  if (schema_.text == nullptr) {
    return FailedPrecondition(
        "collection \"%s\" has no text field to find keywords in. Copy it to "
        "one that has.",
        schema_.name);
  }
  for (const v1::Point& point : points) {
    const Place place = {"queries", queries_.size()};
    if (point.text().empty())
      return InvalidArgument("%s has no text, which a search by keywords needs",
                             place.ToString());
    RETURN_IF_ERROR(CheckPoint(schema_, point, place, PointUse::kName));
    queries_.push_back({.text = point.text()});
  }
  return absl::OkStatus();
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
    if (query.embedded.empty() && !raw_.empty())
      query.embedded = {&embedded_[h * row++], h};
  }
  return std::span<const Query>(queries_);
}

absl::StatusOr<std::span<const Query>> EmbeddedPoints::CombineWithExamples(
    size_t like, size_t unlike) {
  const Model& model = snapshot_.model();
  const size_t h = model.output_dimension();
  // Without queries, the first example stands for one.
  const size_t count = std::max<size_t>(queries_.size() - like - unlike, 1);
  const size_t first_unlike = queries_.size() - unlike;
  const double like_weight =
      (unlike > 0 ? 2.0 : 1.0) / (first_unlike - count + 1);
  std::vector<double> shared(h);
  for (size_t row = count; row < queries_.size(); ++row) {
    const double weight = row < first_unlike ? like_weight : -1.0 / unlike;
    for (size_t i = 0; i < h; ++i)
      shared[i] += weight * queries_[row].embedded[i];
  }
  RETURN_IF_ERROR(memory_.Grow(count * h * sizeof(float),
                               MemoryBudget::Purpose::kCall, "this call"));
  combined_.resize(count * h);
  if (queries_.size() == like + unlike) queries_[0].text = {};
  queries_.resize(count);
  for (size_t row = 0; row < count; ++row) {
    const std::span point(&combined_[row * h], h);
    for (size_t i = 0; i < h; ++i)
      point[i] = like_weight * queries_[row].embedded[i] + shared[i];
    Confine(model, point);
    queries_[row].embedded = point;
  }
  return std::span<const Query>(queries_);
}

}  // namespace nearbound
