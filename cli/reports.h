// The server's replies as text for people.
#pragma once

#include <string>

#include "cli/fields.h"
#include "nearbound/v1/collections.pb.h"
#include "nearbound/v1/models.pb.h"

namespace nearbound {

template <typename Enum>
std::string Word(Enum value) {
  const auto* known =
      google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(value);
  return known != nullptr ? WordFor(*known) : std::to_string(value);
}

// Such as `brand="acme" price=9.5`, in the order of the names.
std::string MetadataText(
    const google::protobuf::Map<std::string, v1::Value>& metadata);

// Empty unless it is `known`.
std::string ProbabilityText(bool known, float probability);

void PrintCollection(const v1::Collection& collection);
void PrintCollections(const v1::ListCollectionsResponse& reply);
// Such as "found 6 duplicates in 2 clusters, among 100 items".
std::string FindingsText(const v1::Deduplication& found);

void PrintJob(const v1::Job& job);
void PrintJobs(const v1::ListJobsResponse& reply);
// Takes an empty message for a collection that has had no trial.
void PrintTrial(const v1::ModelTrial& trial);
void PrintModel(const v1::Model& model);
// `scores` has an entry for each model in turn, or none at all.
void PrintModels(const v1::ListModelsResponse& reply,
                 const v1::ScoreModelsResponse& scores);
void PrintScores(const v1::ScoreModelsResponse& reply);
void PrintEvaluation(const v1::EvaluateModelResponse& reply);

}  // namespace nearbound
