// Prints the neighbors of an item: consumer HOST:PORT COLLECTION ID

#include <iostream>

#include "client/client.h"

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  nearbound::ClientOptions options;
  options.server = argv[1];
  nearbound::v1::SearchRequest request;
  request.set_collection(argv[2]);
  request.add_queries()->set_id(argv[3]);

  const auto client = nearbound::Client::Connect(options);
  const auto reply = client.ok() ? client->Search(request) : client.status();
  if (!reply.ok()) {
    std::cerr << reply.status() << '\n';
    return 1;
  }
  for (const auto& neighbor : reply->results(0).neighbors()) {
    std::cout << neighbor.id() << '\n';
  }
  return 0;
}
