#include "server/calls/request_texts.h"

#include "base/status.h"
#include "nearbound/v1/nearbound.pb.h"
#include "server/store/text.h"

namespace nearbound {
namespace {

constexpr size_t kQuickTextBytes = 1024;

template <typename Request>
Request* As(Message& message) {
  return message.GetDescriptor() == Request::descriptor()
             ? static_cast<Request*>(&message)
             : nullptr;
}

// Calls `visit` with each point of the request that has a text and needs a
// vector for it.
class PointFinder {
 public:
  using Visitor = absl::FunctionRef<void(v1::Point&, const Place&)>;

  explicit PointFinder(Visitor visit) : visit_(visit) {}

  void Find(Message& message) const {
    if (auto* search = As<v1::SearchRequest>(message)) {
      if (search->mode() == v1::SearchRequest::KEYWORDS) return;
      Each(*search->mutable_queries(), "queries");
      Each(*search->mutable_like(), "like");
      Each(*search->mutable_unlike(), "unlike");
    } else if (auto* classify = As<v1::ClassifyRequest>(message)) {
      Each(*classify->mutable_queries(), "queries");
    } else if (auto* embed = As<v1::EmbedRequest>(message)) {
      Each(*embed->mutable_points(), "points");
    } else if (auto* compare = As<v1::CompareRequest>(message)) {
      EachPair(*compare->mutable_pairs());
    } else if (auto* evaluate = As<v1::EvaluateModelRequest>(message)) {
      EachPair(*evaluate->mutable_pairs());
      for (size_t i = 0; auto& query : *evaluate->mutable_queries())
        One(*query.mutable_point(), {"queries", i++, ".point"});
    } else if (auto* feedback = As<v1::AddFeedbackRequest>(message)) {
      for (size_t i = 0; auto& each : *feedback->mutable_feedback())
        One(*each.mutable_query(), {"feedback", i++, ".query"});
    } else if (auto* judged = As<v1::AddJudgementsRequest>(message)) {
      for (size_t i = 0; auto& each : *judged->mutable_judgements())
        Ends(each, i++);
    }
  }

 private:
  void One(v1::Point& point, const Place& place) const {
    if (!point.text().empty() && !point.has_id() &&
        point.vector().values().empty())
      visit_(point, place);
  }

  void Each(google::protobuf::RepeatedPtrField<v1::Point>& points,
            const char* list) const {
    for (size_t i = 0; v1::Point & point : points) One(point, {list, i++});
  }

  void EachPair(auto& pairs) const {
    for (size_t i = 0; auto& pair : pairs) {
      One(*pair.mutable_a(), {"pairs", i, ".a"});
      One(*pair.mutable_b(), {"pairs", i++, ".b"});
    }
  }

  void Ends(v1::Judgement& judgement, size_t i) const {
    if (judgement.has_pair()) {
      One(*judgement.mutable_pair()->mutable_a(), {"judgements", i, ".pair.a"});
      One(*judgement.mutable_pair()->mutable_b(), {"judgements", i, ".pair.b"});
    } else if (judgement.has_triplet()) {
      v1::Triplet& triplet = *judgement.mutable_triplet();
      One(*triplet.mutable_anchor(), {"judgements", i, ".triplet.anchor"});
      One(*triplet.mutable_nearer(), {"judgements", i, ".triplet.nearer"});
      One(*triplet.mutable_farther(), {"judgements", i, ".triplet.farther"});
    }
  }

  Visitor visit_;
};

absl::Status FindItems(const store::Schema& schema,
                       v1::UpsertItemsRequest& request,
                       std::vector<embed::Slot>& slots) {
  for (size_t i = 0; v1::Item & item : *request.mutable_items()) {
    Place place = {"items", i++};
    if (!item.vector().empty()) continue;
    RETURN_IF_ERROR(CheckId(item.id(), place));
    place.id = item.id();
    const std::string_view text = TextOf(schema, item);
    if (text.empty()) {
      return InvalidArgument(
          "%s has neither a vector nor a text in its field \"%s\"; give it one",
          place.ToString(), schema.text->field);
    }
    slots.push_back({place, text, item.mutable_vector()});
  }
  return absl::OkStatus();
}

}  // namespace

bool RequestTexts::Wanted(Message& request) {
  if (const auto* upsert = As<v1::UpsertItemsRequest>(request)) {
    return std::ranges::any_of(upsert->items(), [](const v1::Item& item) {
      return item.vector().empty();
    });
  }
  bool wanted = false;
  PointFinder([&](v1::Point&, const Place&) { wanted = true; }).Find(request);
  return wanted;
}

absl::Status RequestTexts::Prepare(const store::Schema& schema,
                                   Message& request) {
  if (schema.uid == schema_.uid) return absl::OkStatus();
  schema_ = schema;
  for (const embed::Slot& slot : std::exchange(filled_, {}))
    slot.vector->Clear();
  waiting_.clear();
  if (!schema.embeds()) return absl::OkStatus();

  auto* const upsert = As<v1::UpsertItemsRequest>(request);
  kind_ = upsert != nullptr ? embed::Kind::kPassage : embed::Kind::kQuery;
  if (upsert != nullptr) RETURN_IF_ERROR(FindItems(schema, *upsert, filled_));
  PointFinder([&](v1::Point& point, const Place& place) {
    filled_.push_back(
        {place, point.text(), point.mutable_vector()->mutable_values()});
  }).Find(request);
  const size_t vector_bytes = schema.dimension * sizeof(float);
  if (!filled_.empty())
    RETURN_IF_ERROR(CheckCount("texts to embed", filled_.size(),
                               kMaxRequestBytes / vector_bytes));
  for (const embed::Slot& slot : filled_)
    RETURN_IF_ERROR(CheckText(slot.text, slot.place));
  ASSIGN_OR_RETURN(
      memory_, runtime_.memory.Reserve(
                   filled_.size() * (vector_bytes + 3 * sizeof(embed::Slot)),
                   MemoryBudget::Purpose::kCall, "embedding these texts"));
  waiting_ = filled_;
  prepared_ = std::chrono::steady_clock::now();
  if (upsert == nullptr) embedders_.TakeFromCache(schema, waiting_);
  return absl::OkStatus();
}

bool RequestTexts::quick() const {
  return waiting_.empty() || (pool() == nullptr && waiting_.size() == 1 &&
                              waiting_[0].text.size() <= kQuickTextBytes);
}

absl::Status RequestTexts::CheckWait() const {
  if (std::chrono::steady_clock::now() - prepared_ < embedders_.timeout())
    return absl::OkStatus();
  return Error(absl::StatusCode::kUnavailable,
               "%s could not be embedded: the embedder \"%s\" is still busy "
               "with earlier calls",
               waiting_[0].place.ToString(), schema_.text->embedder);
}

absl::Status RequestTexts::Embed(const Workers& workers) {
  // The built-in embedder is quicker than the store.
  if (kind_ == embed::Kind::kPassage && pool() != nullptr) {
    RETURN_IF_ERROR(
        embed::KeepUnchanged(runtime_.store, schema_, waiting_, workers));
  }
  RETURN_IF_ERROR(
      embedders_.Embed(schema_, kind_, std::exchange(waiting_, {}), workers));
  memory_ = runtime_.memory.Hold(filled_.size() * sizeof(embed::Slot));
  arena_.Recount();
  return absl::OkStatus();
}

}  // namespace nearbound
