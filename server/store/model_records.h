// Adding, activating and describing a collection's models, inside a
// transaction.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "metric/model.h"
#include "nearbound/v1/models.pb.h"
#include "server/store/collections.h"
#include "server/store/hashed_model.h"
#include "server/store/models.h"

namespace nearbound {

inline constexpr std::array kRestrictions = {
    std::pair(Restriction::kNone, v1::RESTRICTION_NONE),
    std::pair(Restriction::kSigmoid, v1::RESTRICTION_SIGMOID),
    std::pair(Restriction::kSoftSign, v1::RESTRICTION_SOFT_SIGN),
    std::pair(Restriction::kArctan, v1::RESTRICTION_ARCTAN),
    std::pair(Restriction::kTanh, v1::RESTRICTION_TANH),
    std::pair(Restriction::kIsru, v1::RESTRICTION_ISRU)};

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
