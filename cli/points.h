// The queries of a command: --file, --id, --vector or --text.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/files/item_file.h"
#include "cli/session.h"

namespace nearbound {

inline constexpr int kBatchPoints = 1000;

// Points from the command line, or else the file that holds them.
struct PointOptions {
  bool empty() const { return file.path.empty() && given.empty(); }

  ItemFileOptions file;
  google::protobuf::RepeatedPtrField<v1::Point> given;
};

struct PointBatch {
  std::vector<std::string> names;  // Ids, or positions from 0.
  google::protobuf::RepeatedPtrField<v1::Point> points;
};

void BindPoints(Command& command, PointOptions& options);

// An option that may be repeated, each time with the id of a stored item.
void BindIds(Command& command, const std::string& name,
             google::protobuf::RepeatedPtrField<v1::Point>& points,
             const std::string& help);

// Passes on the points in batches, which `visit` may empty.
absl::Status ForEachBatch(
    const Session& session, const std::string& collection,
    const PointOptions& options, int batch_size,
    const std::function<absl::Status(PointBatch&)>& visit);

}  // namespace nearbound
