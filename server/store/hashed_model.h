#pragma once

#include <cstdint>
#include <memory>

#include "metric/model.h"
#include "server/store/collections.h"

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

}  // namespace nearbound
