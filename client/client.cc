#include "client/client.h"

#include <google/protobuf/wrappers.pb.h>

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "client/connection.h"

namespace nearbound {
namespace {

using google::protobuf::Message;
using google::protobuf::RepeatedPtrField;

// The server's limits. A request leaves room for its id and tokens.
constexpr size_t kMaxRequestBytes = (64 << 20) - (16 << 10);
constexpr uint32_t kMaxReplyBytes = 64 << 20;
constexpr int kMaxPairs = 100'000;
constexpr int kMaxFeedback = 100'000;
constexpr int kAnyCount = std::numeric_limits<int>::max();

constexpr const char* kService = "nearbound.v1.Nearbound";

// The request of method X is named XRequest.
std::string MethodOf(const Message& request) {
  std::string name(request.GetDescriptor()->name());
  name.resize(name.rfind("Request"));
  return absl::StrCat("/", kService, "/", name);
}

size_t BytesOf(const Message& row) { return row.ByteSizeLong(); }
size_t BytesOf(const std::string& row) { return row.size(); }

// The server parses about a million ids and values in a request, however short
// they are.
size_t BytesOfEntries(const Message& row, size_t entries) {
  constexpr size_t kEntryBytes = 64;
  return std::max(row.ByteSizeLong(), kEntryBytes * entries);
}
size_t BytesOf(const v1::ItemUpdate& row) {
  return BytesOfEntries(row, 1 + row.set().size());
}
size_t BytesOf(const v1::Feedback& row) {
  return BytesOfEntries(row, 1 + row.shown_size() + row.clicked_size());
}

// Where the part that starts at `begin` must end to fit in a request whose
// other fields take `bytes`.
template <typename Row>
int EndOfPart(const RepeatedPtrField<Row>& rows, int begin, int row_limit,
              size_t bytes) {
  constexpr size_t kRowFraming = 5;
  int end = begin;
  for (; end < rows.size() && end - begin < row_limit; ++end) {
    bytes += BytesOf(rows[end]) + kRowFraming;
    if (bytes > kMaxRequestBytes && end > begin) break;
  }
  return end;
}

// Each Join adds the reply to a later part to those before it.
absl::Status Join(v1::UpsertItemsResponse& whole,
                  v1::UpsertItemsResponse& part) {
  part.set_upserted_count(part.upserted_count() + whole.upserted_count());
  part.set_added_count(part.added_count() + whole.added_count());
  part.set_replaced_count(part.replaced_count() + whole.replaced_count());
  whole = std::move(part);
  return absl::OkStatus();
}

absl::Status Join(v1::UpdateItemsResponse& whole,
                  v1::UpdateItemsResponse& part) {
  part.set_updated_count(part.updated_count() + whole.updated_count());
  whole = std::move(part);
  return absl::OkStatus();
}

absl::Status Join(v1::AddJudgementsResponse& whole,
                  v1::AddJudgementsResponse& part) {
  part.set_added_count(part.added_count() + whole.added_count());
  part.set_replaced_count(part.replaced_count() + whole.replaced_count());
  part.set_reversed_count(part.reversed_count() + whole.reversed_count());
  whole = std::move(part);
  return absl::OkStatus();
}

absl::Status Join(v1::AddFeedbackResponse& whole,
                  v1::AddFeedbackResponse& part) {
  part.set_added_count(part.added_count() + whole.added_count());
  part.set_replaced_count(part.replaced_count() + whole.replaced_count());
  part.set_trial_count(part.trial_count() + whole.trial_count());
  whole = std::move(part);
  return absl::OkStatus();
}

template <typename Reply>
absl::Status Join(Reply& whole, const Reply& part) {
  if constexpr (requires { part.model_version(); }) {
    if (part.model_version() != whole.model_version()) {
      return absl::AbortedError(
          "another model went live during the call; repeat it");
    }
  }
  whole.MergeFrom(part);
  return absl::OkStatus();
}

}  // namespace

template <typename Reply>
absl::StatusOr<Reply> Client::Call(Message& request) const {
  Reply reply;
  RETURN_IF_ERROR(
      connection_->Call(MethodOf(request), patience_, request, reply));
  return reply;
}

template <typename Reply, typename Request>
absl::Status Client::CallByPage(Request& request,
                                const Visitor<Reply>& visit) const {
  do {
    ASSIGN_OR_RETURN(const Reply page, Call<Reply>(request));
    RETURN_IF_ERROR(visit(page));
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return absl::OkStatus();
}

template <typename Reply, typename Request>
absl::StatusOr<Reply> Client::CallAllPages(Request& request) const {
  Reply whole;
  RETURN_IF_ERROR(CallByPage<Reply>(
      request, [&](const Reply& page) { return Join(whole, page); }));
  whole.clear_next_page_token();
  return whole;
}

template <typename Reply, typename Request, typename Row>
absl::StatusOr<Reply> Client::CallInParts(Request& request,
                                          RepeatedPtrField<Row>& rows,
                                          int row_limit) const {
  constexpr bool kWrites = requires { request.request_id(); };
  if constexpr (requires { request.max_reply_bytes(); }) {
    if (request.max_reply_bytes() == 0) {
      request.set_max_reply_bytes(kMaxReplyBytes);
    }
  }
  std::string request_id;
  if constexpr (kWrites) request_id = request.request_id();

  RepeatedPtrField<Row> all = std::move(rows);
  const size_t shared_bytes = request.ByteSizeLong();
  Reply whole;
  int begin = 0;
  do {
    const int end = EndOfPart(all, begin, row_limit, shared_bytes);
    rows.Clear();
    for (int i = begin; i < end; ++i) *rows.Add() = std::move(all[i]);
    if constexpr (kWrites) {
      // Each part is a change of its own, and so needs an id of its own.
      const bool derive = begin > 0 && !request_id.empty();
      request.set_request_id(derive ? absl::StrCat(request_id, "/", begin)
                                    : request_id);
    }
    absl::StatusOr<Reply> part = Call<Reply>(request);

    if (!kWrites && absl::IsOutOfRange(part.status()) && end - begin > 1) {
      for (int i = begin; i < end; ++i) all[i] = std::move(rows[i - begin]);
      row_limit = (end - begin + 1) / 2;
      continue;
    }
    if (begin == 0) {
      ASSIGN_OR_RETURN(whole, std::move(part));
    } else if (part.ok()) {
      RETURN_IF_ERROR(Join(whole, *part));
    } else {
      return Error(part.status().code(),
                   "the first %d rows were %s; in the part after them: %s",
                   begin, kWrites ? "written" : "accepted",
                   part.status().message());
    }
    begin = end;
  } while (begin < all.size());
  return whole;
}

absl::StatusOr<Client> Client::Connect(const ClientOptions& options) {
  ASSIGN_OR_RETURN(auto connection, Connection::Open(options));
  return Client(std::move(connection), options.patience);
}

absl::Status Client::CheckHealth() const {
  // On the wire these are grpc.health.v1's request and reply. Compiling that
  // package in would clash with a program that has it already.
  google::protobuf::StringValue service;
  google::protobuf::Int32Value state;
  constexpr int kServing = 1;
  service.set_value(kService);
  absl::Status status = connection_->Call("/grpc.health.v1.Health/Check",
                                          patience_, service, state);
  if (!status.ok() && !absl::IsNotFound(status)) return status;
  if (state.value() == kServing) return absl::OkStatus();
  return absl::UnavailableError("the server is up, but not ready for calls");
}

absl::StatusOr<v1::Collection> Client::CreateCollection(
    v1::CreateCollectionRequest request) const {
  ASSIGN_OR_RETURN(v1::Collection created, Call<v1::Collection>(request));
  connection_->tokens().Forget(created.name());
  connection_->tokens().Remember(request, created);
  return created;
}

absl::StatusOr<v1::Collection> Client::GetCollection(
    v1::GetCollectionRequest request) const {
  return Call<v1::Collection>(request);
}

absl::StatusOr<v1::Collection> Client::UpdateCollection(
    v1::UpdateCollectionRequest request) const {
  return Call<v1::Collection>(request);
}

absl::StatusOr<v1::DeleteCollectionResponse> Client::DeleteCollection(
    v1::DeleteCollectionRequest request) const {
  auto reply = Call<v1::DeleteCollectionResponse>(request);
  if (reply.ok()) connection_->tokens().Forget(request.collection());
  return reply;
}

absl::StatusOr<v1::Alias> Client::SetAlias(v1::SetAliasRequest request) const {
  return Call<v1::Alias>(request);
}

absl::StatusOr<v1::DeleteAliasResponse> Client::DeleteAlias(
    v1::DeleteAliasRequest request) const {
  auto reply = Call<v1::DeleteAliasResponse>(request);
  if (reply.ok()) connection_->tokens().Forget(request.alias());
  return reply;
}

absl::StatusOr<v1::UpsertItemsResponse> Client::UpsertItems(
    v1::UpsertItemsRequest request) const {
  return CallInParts<v1::UpsertItemsResponse>(request, *request.mutable_items(),
                                              kAnyCount);
}

absl::StatusOr<v1::UpdateItemsResponse> Client::UpdateItems(
    v1::UpdateItemsRequest request) const {
  using Reply = v1::UpdateItemsResponse;
  if (request.updates().empty()) {
    return CallInParts<Reply>(request, *request.mutable_ids(), kAnyCount);
  }
  return CallInParts<Reply>(request, *request.mutable_updates(), kAnyCount);
}

absl::StatusOr<v1::AddJudgementsResponse> Client::AddJudgements(
    v1::AddJudgementsRequest request) const {
  return CallInParts<v1::AddJudgementsResponse>(
      request, *request.mutable_judgements(), kMaxPairs);
}

absl::StatusOr<v1::AddFeedbackResponse> Client::AddFeedback(
    v1::AddFeedbackRequest request) const {
  return CallInParts<v1::AddFeedbackResponse>(
      request, *request.mutable_feedback(), kMaxFeedback);
}

absl::StatusOr<v1::SearchResponse> Client::Search(
    v1::SearchRequest request) const {
  return CallInParts<v1::SearchResponse>(request, *request.mutable_queries(),
                                         kAnyCount);
}

absl::StatusOr<v1::ClassifyResponse> Client::Classify(
    v1::ClassifyRequest request) const {
  return CallInParts<v1::ClassifyResponse>(request, *request.mutable_queries(),
                                           kAnyCount);
}

absl::StatusOr<v1::CompareResponse> Client::Compare(
    v1::CompareRequest request) const {
  return CallInParts<v1::CompareResponse>(request, *request.mutable_pairs(),
                                          kMaxPairs);
}

absl::StatusOr<v1::EmbedResponse> Client::Embed(
    v1::EmbedRequest request) const {
  return CallInParts<v1::EmbedResponse>(request, *request.mutable_points(),
                                        kAnyCount);
}

absl::StatusOr<v1::ListCollectionsResponse> Client::ListCollections(
    v1::ListCollectionsRequest request) const {
  return CallAllPages<v1::ListCollectionsResponse>(request);
}

absl::StatusOr<v1::ListAliasesResponse> Client::ListAliases(
    v1::ListAliasesRequest request) const {
  return CallAllPages<v1::ListAliasesResponse>(request);
}

absl::StatusOr<v1::GetItemsResponse> Client::GetItems(
    v1::GetItemsRequest request) const {
  return CallAllPages<v1::GetItemsResponse>(request);
}

absl::StatusOr<v1::ListJobsResponse> Client::ListJobs(
    v1::ListJobsRequest request) const {
  return CallAllPages<v1::ListJobsResponse>(request);
}

absl::StatusOr<v1::ListModelsResponse> Client::ListModels(
    v1::ListModelsRequest request) const {
  return CallAllPages<v1::ListModelsResponse>(request);
}

absl::Status Client::ListItems(
    v1::ListItemsRequest request,
    const Visitor<v1::ListItemsResponse>& visit) const {
  return CallByPage(request, visit);
}

absl::Status Client::ListJudgements(
    v1::ListJudgementsRequest request,
    const Visitor<v1::ListJudgementsResponse>& visit) const {
  return CallByPage(request, visit);
}

absl::StatusOr<v1::DeleteItemsResponse> Client::DeleteItems(
    v1::DeleteItemsRequest request) const {
  return Call<v1::DeleteItemsResponse>(request);
}

absl::StatusOr<v1::CountItemsResponse> Client::CountItems(
    v1::CountItemsRequest request) const {
  return Call<v1::CountItemsResponse>(request);
}

absl::StatusOr<v1::DeleteJudgementsResponse> Client::DeleteJudgements(
    v1::DeleteJudgementsRequest request) const {
  return Call<v1::DeleteJudgementsResponse>(request);
}

absl::StatusOr<v1::SuggestPairsResponse> Client::SuggestPairs(
    v1::SuggestPairsRequest request) const {
  return Call<v1::SuggestPairsResponse>(request);
}

absl::StatusOr<v1::DeleteFeedbackResponse> Client::DeleteFeedback(
    v1::DeleteFeedbackRequest request) const {
  return Call<v1::DeleteFeedbackResponse>(request);
}

absl::StatusOr<v1::ModelTrial> Client::StartTrial(
    v1::StartTrialRequest request) const {
  return Call<v1::ModelTrial>(request);
}

absl::StatusOr<v1::ModelTrial> Client::StopTrial(
    v1::StopTrialRequest request) const {
  return Call<v1::ModelTrial>(request);
}

absl::StatusOr<v1::Job> Client::Train(v1::TrainRequest request) const {
  return Call<v1::Job>(request);
}

absl::StatusOr<v1::Job> Client::CopyCollection(
    v1::CopyCollectionRequest request) const {
  return Call<v1::Job>(request);
}

absl::StatusOr<v1::Job> Client::FindDuplicates(
    v1::FindDuplicatesRequest request) const {
  return Call<v1::Job>(request);
}

absl::Status Client::ListDuplicates(
    v1::ListDuplicatesRequest request,
    const Visitor<v1::ListDuplicatesResponse>& visit) const {
  return CallByPage(request, visit);
}

absl::StatusOr<v1::Job> Client::GetJob(v1::GetJobRequest request) const {
  return Call<v1::Job>(request);
}

absl::StatusOr<v1::Job> Client::CancelJob(v1::CancelJobRequest request) const {
  return Call<v1::Job>(request);
}

absl::StatusOr<v1::Job> Client::WatchJob(const v1::WatchJobRequest& request,
                                         const Visitor<v1::Job>& visit) const {
  v1::Job job;
  RETURN_IF_ERROR(connection_->Download(
      MethodOf(request), patience_, request, /*resumable=*/true, job,
      [&] { return visit ? visit(job) : absl::OkStatus(); }));
  return job;
}

absl::StatusOr<v1::Model> Client::GetModel(v1::GetModelRequest request) const {
  return Call<v1::Model>(request);
}

absl::StatusOr<v1::EvaluateModelResponse> Client::EvaluateModel(
    v1::EvaluateModelRequest request) const {
  return Call<v1::EvaluateModelResponse>(request);
}

absl::StatusOr<v1::ScoreModelsResponse> Client::ScoreModels(
    v1::ScoreModelsRequest request) const {
  return Call<v1::ScoreModelsResponse>(request);
}

absl::StatusOr<v1::Model> Client::ActivateModel(
    v1::ActivateModelRequest request) const {
  return Call<v1::Model>(request);
}

absl::StatusOr<v1::DeleteModelResponse> Client::DeleteModel(
    v1::DeleteModelRequest request) const {
  return Call<v1::DeleteModelResponse>(request);
}

absl::StatusOr<v1::ExportModelResponse> Client::ExportModel(
    v1::ExportModelRequest request) const {
  return Call<v1::ExportModelResponse>(request);
}

absl::StatusOr<v1::Model> Client::ImportModel(
    v1::ImportModelRequest request) const {
  return Call<v1::Model>(request);
}

absl::Status Client::Backup(const v1::BackupRequest& request,
                            const Visitor<std::string>& write) const {
  v1::BackupChunk chunk;
  return connection_->Download(MethodOf(request), patience_, request,
                               /*resumable=*/false, chunk,
                               [&] { return write(chunk.data()); });
}

absl::StatusOr<v1::Collection> Client::Restore(
    const std::string& collection,
    const std::function<absl::StatusOr<std::string>()>& read) const {
  v1::RestoreRequest request;
  bool first = true;
  const auto next = [&]() -> absl::StatusOr<bool> {
    request.set_collection(first ? collection : "");
    ASSIGN_OR_RETURN(*request.mutable_data(), read());
    return std::exchange(first, false) || !request.data().empty();
  };
  v1::Collection restored;
  RETURN_IF_ERROR(connection_->Upload(MethodOf(request), patience_, request,
                                      next, restored));
  request.set_collection(restored.name());
  connection_->tokens().Forget(restored.name());
  connection_->tokens().Remember(request, restored);
  return restored;
}

}  // namespace nearbound
