#include "cli/row_numbers.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "cli/files/cells.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

constexpr int kBatchRows = 2000;

}  // namespace

absl::StatusOr<int64_t> NextFreeNumber(const Client& client,
                                       const std::string& collection) {
  v1::ListItemsRequest request;
  request.set_collection(collection);
  request.set_page_size(10'000);
  request.set_omit_vectors(true);
  int64_t highest = -1;
  RETURN_IF_ERROR(client.ListItems(request, [&](const auto& page) {
    for (const v1::Item& item : page.items()) {
      // Longer numbers are hashes or the like, which counting never reaches.
      if (item.id().size() > 18) continue;
      highest = std::max(highest, ParseInteger(item.id()).value_or(-1));
    }
    return absl::OkStatus();
  }));
  return highest + 1;
}

absl::Status RefuseOverwriting(const Client& client,
                               const std::string& collection, ItemFile& file) {
  ProgressBar bar;
  for (int64_t done = 0; done < file.size();) {
    bar.Show("comparing", done, file.size());
    v1::GetItemsRequest request;
    request.set_collection(collection);
    request.set_allow_missing(true);
    absl::flat_hash_map<std::string, v1::Item> rows;
    for (; done < file.size() && request.ids_size() < kBatchRows; ++done) {
      v1::Item row;
      RETURN_IF_ERROR(file.Next(row).status());
      request.add_ids(row.id());
      rows[*request.ids().rbegin()] = std::move(row);
    }
    ASSIGN_OR_RETURN(const v1::GetItemsResponse stored,
                     client.GetItems(std::move(request)));
    for (const v1::Item& item : stored.items()) {
      if (std::ranges::equal(item.vector(), rows[item.id()].vector())) continue;
      return FailedPrecondition(
          "the file has no ids, so its rows are numbered, but collection %s "
          "has another vector under the id %s; give --append to add the rows "
          "after its items, or --replace to overwrite them",
          Quoted(collection), item.id());
    }
  }
  return absl::OkStatus();
}

}  // namespace nearbound
