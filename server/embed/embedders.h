#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nearbound/v1/collections.pb.h"
#include "server/embed/settings.h"
#include "server/engine/runtime.h"
#include "server/store/validation.h"

namespace nearbound::embed {

// Some models want another prefix on each.
enum class Kind { kQuery, kPassage };

// A text, and where its vector goes.
struct Slot {
  Place place;
  std::string_view text;
  google::protobuf::RepeatedField<float>* vector;
};

// Turns texts into vectors for the collections of one server. Thread-safe.
//
// Each request to an endpoint also holds one fixed sentence. A collection keeps
// the start of that sentence's vector as its **fingerprint**, so no vector of
// another model ever gets in.
class Embedders {
 public:
  Embedders(Runtime& runtime, const std::vector<EndpointSettings>& endpoints);
  ~Embedders();

  // For a new collection: fills in the prefixes and the fingerprint of the
  // embedder that `text` names, and returns the length of its vectors.
  absl::StatusOr<size_t> Probe(v1::TextSettings& text, const Workers& workers);

  // The threads for calls that must wait for the collection's embedder. Null if
  // they need not wait.
  ThreadPool* PoolFor(const store::Schema& schema, Kind kind, size_t texts);

  std::chrono::milliseconds timeout() const { return timeout_; }

  // Fills the slots of queries that were embedded lately, and drops those.
  void TakeFromCache(const store::Schema& schema, std::vector<Slot>& slots);

  // Fills every slot, or fails with an error that names one. Equal texts are
  // embedded once.
  absl::Status Embed(const store::Schema& schema, Kind kind,
                     std::span<const Slot> slots, const Workers& workers);

 private:
  struct Remote;
  class Batches;

  absl::StatusOr<Remote*> Find(const std::string& name);

  Runtime& runtime_;
  const std::chrono::milliseconds timeout_;
  std::map<std::string, std::unique_ptr<Remote>> remotes_;
};

// Fills the slots of items whose stored text is the same, and drops those.
// Their places must have the ids.
absl::Status KeepUnchanged(store::Store& store, const store::Schema& schema,
                           std::vector<Slot>& slots, const Workers& workers);

}  // namespace nearbound::embed
