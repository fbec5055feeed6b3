// The C++ side of writes.py: write_bench SERVER COLLECTION DIMENSION CLIENTS
// SECONDS
//
// Each client upserts one new item at a time, on a connection of its own.
// Prints how many writes were acknowledged.

#include <atomic>
#include <chrono>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/support/checked.h"
#include "client/connection.h"
#include "nearbound/v1/items.pb.h"

namespace nearbound {
namespace {

int Upsert(const std::string& server, const std::string& collection,
           int dimension, std::chrono::steady_clock::time_point end) {
  const auto connection = Checked(Connection::Open({.server = server}));
  std::mt19937_64 random(std::random_device{}());
  std::uniform_real_distribution<float> value;
  int writes = 0;
  for (; std::chrono::steady_clock::now() < end; ++writes) {
    v1::UpsertItemsRequest request;
    request.set_collection(collection);
    v1::Item& item = *request.add_items();
    item.set_id(absl::StrFormat("%016x", random()));
    for (int i = 0; i < dimension; ++i) item.add_vector(value(random));
    v1::UpsertItemsResponse reply;
    Check(connection->Call("/nearbound.v1.Nearbound/UpsertItems", {}, request,
                           reply));
  }
  return writes;
}

}  // namespace
}  // namespace nearbound

int main(int argc, char** argv) {
  if (argc != 6) {
    nearbound::Check(absl::InvalidArgumentError(
        "usage: write_bench SERVER COLLECTION DIMENSION CLIENTS SECONDS"));
  }
  const auto end = std::chrono::steady_clock::now() +
                   std::chrono::seconds(std::stoi(argv[5]));
  std::atomic<int> writes = 0;
  std::vector<std::jthread> clients(std::stoi(argv[4]));
  for (std::jthread& client : clients) {
    client = std::jthread([&] {
      writes += nearbound::Upsert(argv[1], argv[2], std::stoi(argv[3]), end);
    });
  }
  clients.clear();
  absl::PrintF("%d\n", writes.load());
}
