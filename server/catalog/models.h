// Adding, loading and activating a collection's models, inside a transaction.
#pragma once

#include <cstdint>
#include <memory>

#include "metric/model.h"
#include "nearbound/v1/models.pb.h"
#include "server/store/collections.h"
#include "server/store/models.h"

namespace nearbound {

// A model, and the hash of its file, by which indexes and graphs know it.
struct HashedModel {
  static HashedModel Of(std::shared_ptr<const Model> model);

  std::shared_ptr<const Model> model;
  int64_t hash = 0;
};

absl::StatusOr<HashedModel> LoadModel(store::Connection& db,
                                      const store::Schema& schema,
                                      int64_t version);

// Stores `model` under `version`. `description` gives its origin, report and,
// if it is not new, its time.
absl::Status AddModel(store::Connection& db, store::Head& head, int64_t version,
                      const Model& model, v1::Model description);

// Gives a new collection its model 0.
absl::Status AddBaseModel(store::Connection& db, store::Head& head);

// Makes `version` the live model of `head`. Every server then follows.
absl::Status ActivateModel(store::Connection& db, store::Head& head,
                           int64_t version);

absl::Status DescribeModel(const store::Head& head, const store::ModelRow& row,
                           v1::Model& description);

}  // namespace nearbound
