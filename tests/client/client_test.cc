#include "client/client.h"

#include <future>

#include "absl/time/clock.h"
#include "client/tokens.h"
#include "server/server.h"
#include "tests/support/support.h"

namespace nearbound {
namespace {

using absl::StatusCode;

constexpr int kDimension = 8;

template <typename Request>
Request For(const std::string& collection = "c") {
  Request request;
  request.set_collection(collection);
  return request;
}

v1::UpsertItemsRequest RandomItems(int count) {
  auto request = For<v1::UpsertItemsRequest>();
  for (int row = 0; row < count; ++row) {
    v1::Item& item = *request.add_items();
    item.set_id(std::to_string(row));
    for (const float x : GaussianValues(kDimension, row)) item.add_vector(x);
    (*item.mutable_metadata())["label"].set_bool_value(item.vector(0) > 0);
  }
  return request;
}

class ClientTest : public testing::Test {
 protected:
  void SetUp() override {
    Start();
    options_.listen = server_->grpc_address();
    auto request = For<v1::CreateCollectionRequest>();
    request.set_dimension(kDimension);
    ASSERT_OK(client().CreateCollection(request));
  }

  void Start() { server_ = Server::Start(options_).value(); }

  const Client& client() {
    if (!client_.ok()) client_ = Client::Connect({.server = options_.listen});
    return client_.value();
  }

  int Count() {
    return client().CountItems(For<v1::CountItemsRequest>())->count();
  }

  ScratchFolder folder_;
  ServerOptions options_ = {.data = folder_.path(),
                            .listen = "127.0.0.1:0",
                            .http = "",
                            .lease_seconds = 1,
                            .log_level = "error"};
  std::unique_ptr<Server> server_;
  absl::StatusOr<Client> client_;
};

TEST_F(ClientTest, SplitsASearchWhoseReplyIsTooLarge) {
  ASSERT_OK(client().UpsertItems(RandomItems(100)));
  auto request = For<v1::SearchRequest>();
  for (int row = 0; row < 100; ++row) {
    request.add_queries()->set_id(std::to_string(row));
  }
  request.add_like()->set_id("1");
  request.add_exclude("2");
  request.set_group_by("label");
  request.set_k(1);
  request.set_group_size(10);
  request.set_offset(1);
  const auto whole = client().Search(request);
  request.set_max_reply_bytes(2000);
  const auto split = client().Search(request);
  ASSERT_OK(whole);
  ASSERT_OK(split);
  EXPECT_GT(whole->ByteSizeLong(), 5 * 2000);
  EXPECT_EQ(split->DebugString(), whole->DebugString());

  request.set_max_reply_bytes(1);
  EXPECT_EQ(client().Search(request).status().code(), StatusCode::kOutOfRange);
}

TEST_F(ClientTest, SplitsOnlyAnUpsertPastTheLimitAndSaysWhatWasWritten) {
  v1::UpsertItemsRequest request = RandomItems(1100);
  request.mutable_items(1099)->add_vector(1);
  EXPECT_EQ(client().UpsertItems(request).status().code(),
            StatusCode::kInvalidArgument);
  EXPECT_EQ(Count(), 0);

  for (v1::Item& item : *request.mutable_items()) {
    (*item.mutable_metadata())["text"].set_string_value(
        std::string(64'000, 'x'));
  }
  request.set_request_id("mine");
  const absl::Status status = client().UpsertItems(request).status();
  EXPECT_GT(Count(), 1000);
  EXPECT_TRUE(
      FailsWith(status, StatusCode::kInvalidArgument,
                absl::StrFormat("the first %d rows were written", Count())));

  request.mutable_items(1099)->mutable_vector()->RemoveLast();
  request.clear_request_id();
  const int written = Count();
  const auto reply = client().UpsertItems(std::move(request));
  ASSERT_OK(reply);
  EXPECT_EQ(reply->upserted_count(), 1100);
  EXPECT_EQ(reply->replaced_count(), written);
  EXPECT_EQ(reply->added_count(), 1100 - written);
  EXPECT_EQ(Count(), 1100);
}

TEST_F(ClientTest, SplitsOnlyFeedbackPastTheLimit) {
  constexpr int kSearches = 11'000;
  auto request = For<v1::AddFeedbackRequest>();
  v1::Feedback search;
  search.mutable_query()->set_id("query");
  for (int id = 0; id < 100; ++id) search.add_shown(std::to_string(id));
  const auto add = [&](int count, const std::string& last_click) {
    request.clear_feedback();
    for (int row = 0; row < count; ++row) *request.add_feedback() = search;
    request.mutable_feedback(count - 1)->add_clicked(last_click);
    return client().AddFeedback(request);
  };
  const auto clear = [&] {
    return client()
        .DeleteFeedback(For<v1::DeleteFeedbackRequest>())
        .value()
        .deleted_count();
  };
  EXPECT_EQ(add(10, "unseen").status().code(), StatusCode::kInvalidArgument);
  EXPECT_EQ(clear(), 0);

  const absl::Status status = add(kSearches, "unseen").status();
  EXPECT_TRUE(
      FailsWith(status, StatusCode::kInvalidArgument,
                absl::StrFormat("the first %d rows were written", clear())));

  const auto reply = add(kSearches, "7");
  ASSERT_OK(reply);
  EXPECT_EQ(reply->added_count(), kSearches);
  EXPECT_EQ(clear(), kSearches);
}

TEST_F(ClientTest, StartsAndStopsATrial) {
  auto import = For<v1::ImportModelRequest>();
  for (int row = 0; row < kDimension; ++row) {
    import.mutable_matrix()->add_rows()->add_values(row + 1);
  }
  ASSERT_OK(client().ImportModel(import));
  auto start = For<v1::StartTrialRequest>();
  start.set_version(1);
  const auto started = client().StartTrial(start);
  ASSERT_OK(started);
  EXPECT_EQ(started->state(), v1::ModelTrial::RUNNING);
  EXPECT_EQ(started->candidate_version(), 1);

  const auto stopped = client().StopTrial(For<v1::StopTrialRequest>());
  ASSERT_OK(stopped);
  EXPECT_EQ(stopped->state(), v1::ModelTrial::STOPPED);
  EXPECT_EQ(client().StopTrial(For<v1::StopTrialRequest>()).status().code(),
            StatusCode::kFailedPrecondition);
}

TEST_F(ClientTest, SearchesByExamplesAlone) {
  ASSERT_OK(client().UpsertItems(RandomItems(20)));
  auto request = For<v1::SearchRequest>();
  request.add_like()->set_id("1");
  const auto reply = client().Search(request);
  ASSERT_OK(reply);
  ASSERT_EQ(reply->results_size(), 1);
  EXPECT_EQ(reply->results(0).neighbors_size(), 10);
}

TEST_F(ClientTest, SplitsAClassificationWhoseReplyIsTooLarge) {
  ASSERT_OK(client().UpsertItems(RandomItems(100)));
  auto request = For<v1::ClassifyRequest>();
  request.set_label_field("label");
  for (int row = 0; row < 100; ++row) {
    request.add_queries()->set_id(std::to_string(row));
  }
  const auto whole = client().Classify(request);
  request.set_max_reply_bytes(500);
  const auto split = client().Classify(request);
  ASSERT_OK(whole);
  ASSERT_OK(split);
  EXPECT_GT(whole->ByteSizeLong(), 2 * 500);
  EXPECT_EQ(split->DebugString(), whole->DebugString());
}

TEST_F(ClientTest, SplitsOnlyAnUpdatePastTheLimit) {
  ASSERT_OK(client().UpsertItems(RandomItems(1100)));
  auto by_ids = For<v1::UpdateItemsRequest>();
  (*by_ids.mutable_set())["label"].set_bool_value(true);
  for (const char* id : {"1", "2", "absent"}) by_ids.add_ids(id);
  EXPECT_EQ(client().UpdateItems(by_ids).status().code(),
            StatusCode::kNotFound);
  by_ids.set_allow_missing(true);
  EXPECT_EQ(client().UpdateItems(by_ids)->updated_count(), 2);

  auto each = For<v1::UpdateItemsRequest>();
  each.add_unset("label");
  for (int row = 0; row < 1100; ++row) {
    v1::ItemUpdate& update = *each.add_updates();
    update.set_id(std::to_string(row));
    (*update.mutable_set())["text"].set_string_value(std::string(64'000, 'x'));
  }
  const auto reply = client().UpdateItems(std::move(each));
  ASSERT_OK(reply);
  EXPECT_EQ(reply->updated_count(), 1100);
  auto count = For<v1::CountItemsRequest>();
  count.set_filter("label IS NULL");
  EXPECT_EQ(client().CountItems(count)->count(), 1100);
}

TEST_F(ClientTest, SetsListsAndDeletesAliases) {
  ASSERT_OK(client().UpsertItems(RandomItems(3)));
  auto set = For<v1::SetAliasRequest>();
  for (const char* alias : {"live", "next"}) {
    set.set_alias(alias);
    ASSERT_OK(client().SetAlias(set));
  }
  EXPECT_EQ(client().CountItems(For<v1::CountItemsRequest>("live"))->count(),
            3);
  v1::ListAliasesRequest list;
  list.set_page_size(1);
  EXPECT_EQ(client().ListAliases(list)->aliases_size(), 2);
  v1::DeleteAliasRequest remove;
  remove.set_alias("live");
  ASSERT_OK(client().DeleteAlias(remove));
  EXPECT_EQ(client().ListAliases()->aliases(0).name(), "next");
}

TEST_F(ClientTest, FollowsPages) {
  ASSERT_OK(client().UpsertItems(RandomItems(25)));
  auto request = For<v1::ListItemsRequest>();
  request.set_page_size(10);
  std::vector<int> sizes;
  ASSERT_OK(client().ListItems(request, [&](const v1::ListItemsResponse& page) {
    sizes.push_back(page.items_size());
    return absl::OkStatus();
  }));
  EXPECT_THAT(sizes, testing::ElementsAre(10, 10, 5));

  auto other = For<v1::CreateCollectionRequest>("d");
  other.set_dimension(1);
  ASSERT_OK(client().CreateCollection(other));
  v1::ListCollectionsRequest collections;
  collections.set_page_size(1);
  const auto all = client().ListCollections(collections);
  ASSERT_OK(all);
  EXPECT_EQ(all->collections_size(), 2);
  EXPECT_EQ(all->next_page_token(), "");
}

TEST_F(ClientTest, WaitsOutARestartForAsLongAsItIsTold) {
  ASSERT_OK(client().CheckHealth());
  server_.reset();
  EXPECT_TRUE(FailsWith(
      client().With({.retry_for = absl::Milliseconds(50)}).ListCollections(),
      StatusCode::kUnavailable, options_.listen));
  const Client patient = client().With({.retry_for = absl::Minutes(1)});
  auto upsert = std::async(std::launch::async,
                           [&] { return patient.UpsertItems(RandomItems(3)); });
  absl::SleepFor(absl::Milliseconds(100));
  Start();
  ASSERT_OK(upsert.get());
  EXPECT_EQ(Count(), 3);
}

TEST_F(ClientTest, HonoursItsDeadline) {
  EXPECT_EQ(client()
                .With({.timeout = absl::Seconds(-1)})
                .ListCollections()
                .status()
                .code(),
            StatusCode::kDeadlineExceeded);
}

TEST_F(ClientTest, WatchesAJobAcrossARestart) {
  // This server runs no jobs, so the job is still queued when it stops.
  ASSERT_OK(client().UpsertItems(RandomItems(200)));
  server_.reset();
  options_.role = ServerRole::kServe;
  Start();
  auto train = For<v1::TrainRequest>();
  train.set_label_field("label");
  train.mutable_options()->set_steps(5);
  const auto job = client().Train(train);
  ASSERT_OK(job);

  auto watch = For<v1::WatchJobRequest>();
  watch.set_id(job->id());
  std::future<void> restart;
  const auto ended = client()
                         .With({.retry_for = absl::Minutes(1)})
                         .WatchJob(watch, [&](const v1::Job& /*job*/) {
                           if (!restart.valid()) {
                             restart = std::async(std::launch::async, [&] {
                               server_.reset();
                               options_.role = ServerRole::kAll;
                               Start();
                             });
                           }
                           return absl::OkStatus();
                         });
  ASSERT_OK(ended);
  EXPECT_EQ(ended->state(), v1::Job::SUCCEEDED);
}

TEST_F(ClientTest, StreamsABackupOutAndIn) {
  ASSERT_OK(client().UpsertItems(RandomItems(50)));
  std::string file;
  ASSERT_OK(client().Backup(For<v1::BackupRequest>(), [&](const auto& piece) {
    file += piece;
    return absl::OkStatus();
  }));
  const auto restore = [&](const std::string& name, size_t fail_at) {
    size_t offset = 0;
    return client().Restore(name, [&]() -> absl::StatusOr<std::string> {
      if (offset >= fail_at) return absl::DataLossError("unreadable");
      return file.substr(
          std::exchange(offset, std::min(offset + 100, file.size())), 100);
    });
  };
  EXPECT_TRUE(
      FailsWith(restore("d", 300), StatusCode::kDataLoss, "unreadable"));
  EXPECT_EQ(restore("c", -1).status().code(), StatusCode::kAlreadyExists);
  const auto restored = restore("e", -1);
  ASSERT_OK(restored);
  EXPECT_EQ(restored->item_count(), 50);
  EXPECT_EQ(client().ListCollections()->collections_size(), 2);

  EXPECT_TRUE(FailsWith(client().Backup(For<v1::BackupRequest>(),
                                        [](const auto& /*piece*/) {
                                          return absl::DataLossError("full");
                                        }),
                        StatusCode::kDataLoss, "full"));
}

TEST_F(ClientTest, GoesOnAfterACollectionIsReplaced) {
  ASSERT_OK(client().UpsertItems(RandomItems(5)));
  const Client other = Client::Connect({.server = options_.listen}).value();
  ASSERT_OK(other.DeleteCollection(For<v1::DeleteCollectionRequest>()));
  auto request = For<v1::CreateCollectionRequest>();
  request.set_dimension(kDimension);
  ASSERT_OK(other.CreateCollection(request));
  EXPECT_OK(client().CountItems(For<v1::CountItemsRequest>()));
}

TEST(ConnectTest, RefusesOptionsThatCannotWork) {
  EXPECT_TRUE(FailsWith(Client::Connect({.api_key = "two\nlines"}),
                        StatusCode::kInvalidArgument, "API key"));
  EXPECT_TRUE(FailsWith(Client::Connect({.tls_certificate = "pem"}),
                        StatusCode::kInvalidArgument, "private key"));
}

TEST(TokensTest, SendsTheGreatestSeenForEachCollection) {
  Tokens tokens;
  for (const char* token : {"a", "c", "b"}) {
    v1::UpsertItemsResponse written;
    written.set_consistency_token(token);
    tokens.Remember(For<v1::UpsertItemsRequest>(), written);
  }
  v1::Job job;
  job.set_model_token("m");
  tokens.Remember(For<v1::WatchJobRequest>(), job);

  auto search = For<v1::SearchRequest>();
  auto elsewhere = For<v1::SearchRequest>("d");
  auto ahead = For<v1::SearchRequest>();
  ahead.set_consistency_token("z");
  for (auto* request : {&search, &elsewhere, &ahead}) tokens.Stamp(*request);
  EXPECT_EQ(search.consistency_token(), "c");
  EXPECT_EQ(search.model_token(), "m");
  EXPECT_EQ(elsewhere.consistency_token(), "");
  EXPECT_EQ(ahead.consistency_token(), "z");
}

TEST(TokensTest, KeepsTheTokenOfASwitchUnderTheAlias) {
  Tokens tokens;
  auto set = For<v1::SetAliasRequest>();
  set.set_alias("live");
  v1::Alias switched;
  switched.set_consistency_token("s");
  tokens.Remember(set, switched);

  auto by_alias = For<v1::SearchRequest>("live");
  auto by_name = For<v1::SearchRequest>();
  for (auto* request : {&by_alias, &by_name}) tokens.Stamp(*request);
  EXPECT_EQ(by_alias.consistency_token(), "s");
  EXPECT_EQ(by_name.consistency_token(), "");
}

}  // namespace
}  // namespace nearbound
