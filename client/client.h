// The C++ client of a Nearbound server. The .proto files document each call.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "client/options.h"
#include "nearbound/v1/collections.pb.h"
#include "nearbound/v1/feedback.pb.h"
#include "nearbound/v1/items.pb.h"
#include "nearbound/v1/judgements.pb.h"
#include "nearbound/v1/models.pb.h"
#include "nearbound/v1/nearbound.pb.h"
#include "nearbound/v1/search.pb.h"

namespace nearbound {

class Connection;

// Thread-safe and cheap to copy; copies share one connection. Every call
// blocks.
//
// Request ids and tokens are filled in, so a retried change is applied once and
// a client reads its own writes on any replica. Move large requests in.
class Client {
 public:
  // Receives the pieces of a long reply. Its error ends the call.
  template <typename Piece>
  using Visitor = std::function<absl::Status(const Piece&)>;

  // Checks the options, but does not wait for the server.
  static absl::StatusOr<Client> Connect(const ClientOptions& options = {});

  // The same client with other time limits.
  Client With(const Patience& patience) const {
    return {connection_, patience};
  }
  const Patience& patience() const { return patience_; }

  // OK if the server reports itself ready. Needs no key.
  absl::Status CheckHealth() const;

  absl::StatusOr<v1::Collection> CreateCollection(
      v1::CreateCollectionRequest request) const;
  absl::StatusOr<v1::Collection> GetCollection(
      v1::GetCollectionRequest request) const;
  absl::StatusOr<v1::Collection> UpdateCollection(
      v1::UpdateCollectionRequest request) const;
  absl::StatusOr<v1::DeleteCollectionResponse> DeleteCollection(
      v1::DeleteCollectionRequest request) const;
  absl::StatusOr<v1::Alias> SetAlias(v1::SetAliasRequest request) const;
  absl::StatusOr<v1::DeleteAliasResponse> DeleteAlias(
      v1::DeleteAliasRequest request) const;

  // These take any number of rows. A request that the server's limits allow is
  // sent whole, and so is applied whole or not at all. A larger one is sent in
  // parts, in order, and an error says how many rows the earlier parts held.
  absl::StatusOr<v1::UpsertItemsResponse> UpsertItems(
      v1::UpsertItemsRequest request) const;
  absl::StatusOr<v1::UpdateItemsResponse> UpdateItems(
      v1::UpdateItemsRequest request) const;
  absl::StatusOr<v1::AddJudgementsResponse> AddJudgements(
      v1::AddJudgementsRequest request) const;
  absl::StatusOr<v1::AddFeedbackResponse> AddFeedback(
      v1::AddFeedbackRequest request) const;

  // These too take any number, and are sent in parts if the request or its
  // reply is too large. If the model changes between parts, each result of
  // Search and Classify names its own, while Compare and Embed fail with
  // ABORTED.
  absl::StatusOr<v1::SearchResponse> Search(v1::SearchRequest request) const;
  absl::StatusOr<v1::ClassifyResponse> Classify(
      v1::ClassifyRequest request) const;
  absl::StatusOr<v1::CompareResponse> Compare(v1::CompareRequest request) const;
  absl::StatusOr<v1::EmbedResponse> Embed(v1::EmbedRequest request) const;

  // These return all pages as one.
  absl::StatusOr<v1::ListCollectionsResponse> ListCollections(
      v1::ListCollectionsRequest request = {}) const;
  absl::StatusOr<v1::ListAliasesResponse> ListAliases(
      v1::ListAliasesRequest request = {}) const;
  absl::StatusOr<v1::GetItemsResponse> GetItems(
      v1::GetItemsRequest request) const;
  absl::StatusOr<v1::ListJobsResponse> ListJobs(
      v1::ListJobsRequest request) const;
  absl::StatusOr<v1::ListModelsResponse> ListModels(
      v1::ListModelsRequest request) const;

  // These visit each page in turn, since all of them may not fit in memory.
  absl::Status ListItems(v1::ListItemsRequest request,
                         const Visitor<v1::ListItemsResponse>& visit) const;
  absl::Status ListJudgements(
      v1::ListJudgementsRequest request,
      const Visitor<v1::ListJudgementsResponse>& visit) const;
  absl::Status ListDuplicates(
      v1::ListDuplicatesRequest request,
      const Visitor<v1::ListDuplicatesResponse>& visit) const;

  absl::StatusOr<v1::DeleteItemsResponse> DeleteItems(
      v1::DeleteItemsRequest request) const;
  absl::StatusOr<v1::CountItemsResponse> CountItems(
      v1::CountItemsRequest request) const;
  absl::StatusOr<v1::DeleteJudgementsResponse> DeleteJudgements(
      v1::DeleteJudgementsRequest request) const;
  absl::StatusOr<v1::SuggestPairsResponse> SuggestPairs(
      v1::SuggestPairsRequest request) const;
  absl::StatusOr<v1::DeleteFeedbackResponse> DeleteFeedback(
      v1::DeleteFeedbackRequest request) const;

  absl::StatusOr<v1::ModelTrial> StartTrial(
      v1::StartTrialRequest request) const;
  absl::StatusOr<v1::ModelTrial> StopTrial(v1::StopTrialRequest request) const;

  // The job is in the destination, and goes on until an alias moves there.
  absl::StatusOr<v1::Job> CopyCollection(
      v1::CopyCollectionRequest request) const;

  absl::StatusOr<v1::Job> Train(v1::TrainRequest request) const;
  absl::StatusOr<v1::Job> FindDuplicates(
      v1::FindDuplicatesRequest request) const;
  absl::StatusOr<v1::Job> GetJob(v1::GetJobRequest request) const;
  absl::StatusOr<v1::Job> CancelJob(v1::CancelJobRequest request) const;

  // Returns the job once it has ended, in whatever state, and a model that it
  // activated is serving. Reconnects if the stream breaks, so `visit` may see
  // one state twice.
  absl::StatusOr<v1::Job> WatchJob(const v1::WatchJobRequest& request,
                                   const Visitor<v1::Job>& visit = {}) const;

  absl::StatusOr<v1::Model> GetModel(v1::GetModelRequest request) const;
  absl::StatusOr<v1::EvaluateModelResponse> EvaluateModel(
      v1::EvaluateModelRequest request) const;
  absl::StatusOr<v1::ScoreModelsResponse> ScoreModels(
      v1::ScoreModelsRequest request) const;
  absl::StatusOr<v1::Model> ActivateModel(
      v1::ActivateModelRequest request) const;
  absl::StatusOr<v1::DeleteModelResponse> DeleteModel(
      v1::DeleteModelRequest request) const;
  absl::StatusOr<v1::ExportModelResponse> ExportModel(
      v1::ExportModelRequest request) const;
  absl::StatusOr<v1::Model> ImportModel(v1::ImportModelRequest request) const;

  // Passes the backup file to `write` piece by piece. After an error, discard
  // what was written.
  absl::Status Backup(const v1::BackupRequest& request,
                      const Visitor<std::string>& write) const;

  // Restores the file that `read` yields piece by piece, with an empty piece at
  // its end. An empty `collection` keeps the backup's name. Not retried.
  absl::StatusOr<v1::Collection> Restore(
      const std::string& collection,
      const std::function<absl::StatusOr<std::string>()>& read) const;

 private:
  Client(std::shared_ptr<Connection> connection, const Patience& patience)
      : connection_(std::move(connection)), patience_(patience) {}

  template <typename Reply>
  absl::StatusOr<Reply> Call(google::protobuf::Message& request) const;

  template <typename Reply, typename Request>
  absl::Status CallByPage(Request& request, const Visitor<Reply>& visit) const;

  template <typename Reply, typename Request>
  absl::StatusOr<Reply> CallAllPages(Request& request) const;

  // `rows` is a field of `request`, whose other fields go with every part.
  template <typename Reply, typename Request, typename Row>
  absl::StatusOr<Reply> CallInParts(
      Request& request, google::protobuf::RepeatedPtrField<Row>& rows,
      int row_limit) const;

  std::shared_ptr<Connection> connection_;
  Patience patience_;
};

}  // namespace nearbound
