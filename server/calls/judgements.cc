#include "server/calls/judgements.h"

#include <charconv>

#include "server/calls/method.h"
#include "server/jobs/examples.h"
#include "server/store/records.h"
#include "training/feedback/suggest.h"
#include "training/train.h"

namespace nearbound {
namespace {

constexpr size_t kMaxJudgements = 100'000;
// Enough to find close pairs in, and few enough to answer in about a second.
constexpr size_t kSuggestionRows = 20'000;

const char* MemberOf(const store::JudgementRow& row, size_t end) {
  constexpr const char* kPair[] = {".pair.a", ".pair.b"};
  constexpr const char* kTriplet[] = {".triplet.anchor", ".triplet.nearer",
                                      ".triplet.farther"};
  return row.verdict == store::Verdict::kTriplet ? kTriplet[end] : kPair[end];
}

// Records the vectors that the judged items have now.
absl::Status HashItems(store::Connection& db, const store::Head& head,
                       std::span<store::JudgementRow> rows) {
  absl::flat_hash_map<std::string_view, std::optional<int64_t>> hashes;
  std::vector<std::string_view> ids;
  for (const store::JudgementRow& row : rows) {
    for (const store::End& end : row.ends()) {
      if (!end.id.empty() && hashes.try_emplace(end.id).second) {
        ids.push_back(end.id);
      }
    }
  }
  RETURN_IF_ERROR(store::ReadItems(db, head.uid, ids, store::Vectors::kOmit,
                                   [&](size_t, const store::ItemRow& item) {
                                     hashes[item.id] = item.vector_hash;
                                   }));
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t e = 0; e < rows[i].ends().size(); ++e) {
      store::End& end = rows[i].all_ends[e];
      if (end.id.empty()) continue;
      const std::optional<int64_t> hash = hashes[end.id];
      if (!hash) {
        return NoSuchItem(head, end.id,
                          {"judgements", i, MemberOf(rows[i], e)});
      }
      end.vector_hash = *hash;
    }
  }
  return absl::OkStatus();
}

absl::Status AddJudgements(Context& context,
                           const v1::AddJudgementsRequest& request,
                           v1::AddJudgementsResponse& reply) {
  RETURN_IF_ERROR(
      CheckCount("judgements", request.judgements_size(), kMaxJudgements));
  const auto add = [&](store::Connection& db,
                       store::Head& head) -> absl::Status {
    JudgementBatch batch;
    for (const v1::Judgement& judgement : request.judgements()) {
      RETURN_IF_ERROR(batch.Add(head, judgement));
    }
    RETURN_IF_ERROR(HashItems(db, head, batch.rows));
    ASSIGN_OR_RETURN(
        const store::JudgementCounts counts,
        store::WriteJudgements(db, head, batch.rows, batch.vectors));
    reply.set_added_count(counts.added);
    reply.set_replaced_count(counts.replaced);
    reply.set_reversed_count(counts.reversed);
    reply.set_consistency_token(ConsistencyToken(head));
    return absl::OkStatus();
  };
  return Mutation(context, request, reply).WriteVersion(add);
}

absl::Status ListJudgements(Context& context,
                            const v1::ListJudgementsRequest& request,
                            v1::ListJudgementsResponse& reply) {
  ASSIGN_OR_RETURN(int64_t size, PageSize(request.page_size(), 10'000));
  ASSIGN_OR_RETURN(const int64_t after,
                   ParsePageToken(request.page_token(), -1));
  const auto list = [&](store::Connection& db,
                        const store::Head& head) -> absl::Status {
    ASSIGN_OR_RETURN(const auto rows,
                     store::ListJudgements(db, head.uid, after, size + 1));
    PageBudget budget;
    size_t count = 0;
    for (; count < std::min<size_t>(size, rows.size()); ++count) {
      size_t bytes = 64;
      for (const store::End& end : rows[count].ends()) {
        bytes +=
            end.id.empty() ? head.dimension * sizeof(float) : end.id.size();
      }
      if (!budget.Fits(bytes)) break;
    }
    const auto page = std::span(rows).first(count);
    ASSIGN_OR_RETURN(const store::QueryVectors vectors,
                     store::ReadQueryVectors(db, head.uid, page));
    for (const store::JudgementRow& row : page) {
      DescribeJudgement(row, vectors, *reply.add_judgements());
    }
    if (count < rows.size()) {
      reply.set_next_page_token(std::to_string(page.back().id()));
    }
    return absl::OkStatus();
  };
  return ReadCollection(context, request.collection(), list);
}

absl::Status DeleteJudgements(Context& context,
                              const v1::DeleteJudgementsRequest& request,
                              v1::DeleteJudgementsResponse& reply) {
  if ((request.ids().empty() && request.judgements().empty()) !=
      request.all()) {
    return InvalidArgument("give either the judgements (or ids) or `all`");
  }
  std::vector<int64_t> ids;
  for (const std::string& text : request.ids()) {
    const char* const end = text.data() + text.size();
    if (text.size() != 16 ||
        std::from_chars(text.data(), end, ids.emplace_back(), 16).ptr != end) {
      return InvalidArgument(
          "\"%.64s\" is not a judgement's id. List the judgements to see them.",
          text);
    }
  }
  return Mutation(context, request, reply)
      .WriteVersion(
          [&](store::Connection& db, store::Head& head) -> absl::Status {
            JudgementBatch batch;
            std::vector<int64_t> named = ids;
            for (const v1::Judgement& judgement : request.judgements()) {
              RETURN_IF_ERROR(batch.Add(head, judgement));
              named.push_back(batch.rows.back().id());
            }
            const int64_t before = head.judgements;
            RETURN_IF_ERROR(request.all()
                                ? store::DeleteAllJudgements(db, head)
                                : store::DeleteJudgements(db, head, named));
            reply.set_deleted_count(before - head.judgements);
            reply.set_consistency_token(ConsistencyToken(head));
            return absl::OkStatus();
          });
}

absl::Status SuggestPairs(Context& context,
                          const v1::SuggestPairsRequest& request,
                          v1::SuggestPairsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t count,
                   PageSize(request.count(), kMaxSuggestions, "count"));
  ASSIGN_OR_RETURN(const Pinned pinned,
                   PinLatest(context, request.collection()));
  const store::Head& head = pinned.view->head;
  ASSIGN_OR_RETURN(const Baselines baselines,
                   context.runtime.store.Get(LoadBaselines, head));
  MemoryBudget::Reservation memory = context.runtime.memory.Hold();
  ASSIGN_OR_RETURN(
      const StoredExamples stored,
      LoadExamples(context.runtime, *pinned.view, "",
                   std::min<size_t>(MaxTrainingRows(head.dimension),
                                    kSuggestionRows + head.judgements),
                   memory, context.workers));
  ASSIGN_OR_RETURN(const std::vector<Suggestion> suggestions,
                   nearbound::SuggestPairs(stored.examples, baselines, count,
                                           request.seed(), context.workers));
  reply.set_model_version(baselines.live_version);

  // Each pair is complete once the read of its second item follows its first.
  std::vector<std::string_view> ids;
  for (const Suggestion& suggestion : suggestions) {
    ids.push_back(stored.item_ids[suggestion.anchor]);
    ids.push_back(stored.item_ids[suggestion.other]);
  }
  v1::SuggestedPair pair;
  size_t first_read = ids.size();
  PageBudget budget;
  absl::Status read = store::VisitItems(
      context.runtime.store, head.uid, ids,
      request.include_vectors() ? store::Vectors::kInclude
                                : store::Vectors::kOmit,
      context.workers,
      [&](size_t i, const store::ItemRow& row) -> absl::Status {
        if (i % 2 == 0) {
          first_read = i;
          return DecodeItem(row, *pair.mutable_a());
        }
        if (first_read != i - 1) return absl::OkStatus();
        RETURN_IF_ERROR(DecodeItem(row, *pair.mutable_b()));
        pair.set_distance(suggestions[i / 2].distance);
        if (!budget.Fits(pair.ByteSizeLong())) {
          return absl::OutOfRangeError("the page is full");
        }
        *reply.add_pairs() = pair;
        return absl::OkStatus();
      });
  return absl::IsOutOfRange(read) ? absl::OkStatus() : read;
}

}  // namespace

absl::Status CheckLabel(const v1::Pair& pair, const Place& place) {
  if (pair.has_similar()) return absl::OkStatus();
  return InvalidArgument("%s has no label; set `similar` to true or false",
                         place.ToString());
}

absl::Status JudgementBatch::Add(const store::Head& head,
                                 const v1::Judgement& judgement) {
  Place place = {"judgements", rows.size()};
  store::JudgementRow row;
  std::array<const v1::Point*, 3> points = {};
  if (judgement.has_pair()) {
    const v1::Pair& pair = judgement.pair();
    RETURN_IF_ERROR(CheckLabel(pair, place));
    row.verdict =
        pair.similar() ? store::Verdict::kSimilar : store::Verdict::kDissimilar;
    points = {&pair.a(), &pair.b()};
  } else if (judgement.has_triplet()) {
    const v1::Triplet& triplet = judgement.triplet();
    row.verdict = store::Verdict::kTriplet;
    points = {&triplet.anchor(), &triplet.nearer(), &triplet.farther()};
  } else {
    return InvalidArgument("%s has neither a pair nor a triplet",
                           place.ToString());
  }
  if (!v1::Judgement::Source_IsValid(judgement.source())) {
    return InvalidArgument("%s has the unknown source %d", place.ToString(),
                           judgement.source());
  }
  row.source = std::max(judgement.source(), v1::Judgement::UPLOADED);
  row.model = judgement.has_model_version() ? judgement.model_version()
                                            : head.live_model;

  for (size_t e = 0; e < row.ends().size(); ++e) {
    place.member = MemberOf(row, e);
    RETURN_IF_ERROR(CheckPoint(head, *points[e], place));
    store::End& end = row.all_ends[e];
    end.id = points[e]->id();
    if (!points[e]->has_vector()) continue;
    const std::string_view vector = VectorBytes(points[e]->vector().values());
    end.vector_hash = store::HashVector(vector);
    vectors.try_emplace(end.vector_hash, vector);
  }
  rows.push_back(std::move(row));
  return absl::OkStatus();
}

void DescribeJudgement(const store::JudgementRow& row,
                       const store::QueryVectors& vectors,
                       v1::Judgement& judgement) {
  judgement.set_id(absl::StrFormat("%016x", row.id()));
  judgement.set_source(static_cast<v1::Judgement::Source>(row.source));
  judgement.set_model_version(row.model);
  std::array<v1::Point*, 3> points = {};
  if (row.verdict == store::Verdict::kTriplet) {
    v1::Triplet& triplet = *judgement.mutable_triplet();
    points = {triplet.mutable_anchor(), triplet.mutable_nearer(),
              triplet.mutable_farther()};
  } else {
    v1::Pair& pair = *judgement.mutable_pair();
    pair.set_similar(row.verdict == store::Verdict::kSimilar);
    points = {pair.mutable_a(), pair.mutable_b()};
  }
  for (size_t e = 0; const store::End& end : row.ends()) {
    v1::Point& point = *points[e++];
    if (end.id.empty()) {
      CopyVector(vectors.at(end.vector_hash),
                 *point.mutable_vector()->mutable_values());
    } else {
      point.set_id(end.id);
    }
  }
}

std::vector<Method> JudgementMethods() {
  return {{"AddJudgements", Role::kWrite, Lane::kWrite, AddJudgements},
          {"ListJudgements", Role::kRead, Lane::kRead, ListJudgements},
          {"DeleteJudgements", Role::kWrite, Lane::kWrite, DeleteJudgements},
          {"SuggestPairs", Role::kRead, Lane::kLong, SuggestPairs}};
}

}  // namespace nearbound
