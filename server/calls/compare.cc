#include "nearbound/v1/search.pb.h"
#include "server/calls/method.h"
#include "server/calls/neighborhoods.h"
#include "server/calls/points.h"
#include "server/calls/replies.h"

namespace nearbound {
namespace {

constexpr size_t kMaxComparisons = 100'000;

absl::Status Compare(Context& context, const v1::CompareRequest& request,
                     v1::CompareResponse& reply) {
  RETURN_IF_ERROR(CheckCount("pairs", request.pairs_size(), kMaxComparisons));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  const View& view = *pinned.view;
  EmbeddedPoints points(view.head, *view.snapshot);
  RETURN_IF_ERROR(points.AddPairs(request.pairs()));
  ASSIGN_OR_RETURN(const auto ends, points.Embed(context));
  const Model& model = view.snapshot->model();
  std::vector<Query> queries;
  for (size_t i = 0; i < ends.size(); i += 2) queries.push_back(ends[i]);
  ASSIGN_OR_RETURN(const std::vector<Neighborhood> neighborhoods,
                   FindNeighborhoods(*view.snapshot, queries, context.workers));
  for (size_t i = 0; i < queries.size(); ++i) {
    SetScore(model,
             model.distance()(queries[i].embedded, ends[2 * i + 1].embedded),
             neighborhoods[i], *reply.add_comparisons());
  }
  reply.set_model_version(view.model_version);
  reply.set_model_token(view.model_token);
  return absl::OkStatus();
}

absl::Status Embed(Context& context, const v1::EmbedRequest& request,
                   v1::EmbedResponse& reply) {
  RETURN_IF_ERROR(CheckCount("points", request.points_size(), kMaxQueries));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  const View& view = *pinned.view;
  const size_t h = view.snapshot->model().output_dimension();
  RETURN_IF_ERROR(
      ReplyBudget(request.max_reply_bytes())
          .Spend(request.points_size() * (kResultBytes + h * sizeof(float))));
  EmbeddedPoints points(view.head, *view.snapshot);
  RETURN_IF_ERROR(points.AddAll(request.points(), "points"));
  ASSIGN_OR_RETURN(const auto embedded, points.Embed(context));
  for (const Query& point : embedded) {
    CopyVector(VectorBytes(point.embedded),
               *reply.add_embeddings()->mutable_values());
  }
  reply.set_model_version(view.model_version);
  reply.set_model_token(view.model_token);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> ComparisonMethods() {
  return {{"Compare", Role::kRead, Lane::kMemory, Compare},
          {"Embed", Role::kRead, Lane::kMemory, Embed}};
}

}  // namespace nearbound
