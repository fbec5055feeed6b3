#pragma once

#include <memory>

#include "base/status.h"
#include "server/embed/embedders.h"
#include "server/engine/catalog.h"
#include "server/engine/runtime.h"
#include "server/jobs/lease.h"

namespace nearbound {

// What a job's work is given, from its claim to its end.
struct Attempt {
  // A view that has every write from before the claim.
  absl::StatusOr<std::shared_ptr<const View>> Pin() const {
    RETURN_IF_ERROR(collection.live.Sync(claimed.version));
    if (auto view = collection.live.Pin()) return view;
    return absl::UnavailableError("the collection is being reloaded");
  }

  Runtime& runtime;
  Catalog& catalog;
  embed::Embedders& embedders;
  Collection& collection;
  const store::Head& claimed;  // As the claim found it.
  Lease& lease;
  Workers workers;  // They stop once the lease is lost.
};

// Runs `change` as the collection's next version.
inline absl::Status ChangeCollection(
    Runtime& runtime, const store::Schema& schema,
    absl::FunctionRef<absl::Status(store::Connection&, store::Head&)> change) {
  return runtime.store.Write(
      schema.name, {},
      [&](store::Connection& db, store::VersionBatch& versions) {
        return versions
            .Write(db, schema.name, schema.uid,
                   [&](store::Head& head) { return change(db, head); })
            .status();
      });
}

}  // namespace nearbound
