#include "server/embed/http_client.h"

#include <curl/curl.h>

#include <new>

#include "base/status.h"

namespace nearbound::embed {

// NOLINTBEGIN(google-runtime-int): libcurl takes and gives long.
class HttpClient::Connection {
 public:
  Connection(const std::string& url, const std::vector<std::string>& headers) {
    if (curl_ == nullptr) throw std::bad_alloc();
    for (const std::string& header : headers)
      headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    Set(CURLOPT_URL, url.c_str());
    Set(CURLOPT_HTTPHEADER, headers_.get());
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_NOPROGRESS, 0L);
    Set(CURLOPT_XFERINFOFUNCTION, &Connection::OnProgress);
    Set(CURLOPT_XFERINFODATA, this);
    Set(CURLOPT_WRITEFUNCTION, &Connection::OnData);
    Set(CURLOPT_WRITEDATA, this);
  }

  absl::StatusOr<Reply> Post(const std::string& json,
                             std::chrono::milliseconds timeout,
                             size_t most_bytes, const Workers& workers) {
    reply_ = {};
    most_bytes_ = most_bytes;
    workers_ = &workers;
    Set(CURLOPT_POSTFIELDS, json.c_str());
    Set(CURLOPT_TIMEOUT_MS, std::max<long>(timeout.count(), 1));
    const CURLcode code = curl_easy_perform(curl_.get());
    RETURN_IF_ERROR(workers.Check());
    if (code != CURLE_OK) {
      return absl::UnavailableError(code == CURLE_WRITE_ERROR
                                        ? "Its reply is far too long"
                                        : curl_easy_strerror(code));
    }
    long status = 0;
    curl_off_t retry_after = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &retry_after);
    reply_.status = static_cast<int>(status);
    reply_.retry_after =
        std::chrono::seconds(std::min<curl_off_t>(retry_after, INT32_MAX));
    return std::move(reply_);
  }

 private:
  void Set(CURLoption option, auto value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  static int OnProgress(void* self, curl_off_t, curl_off_t, curl_off_t,
                        curl_off_t) {
    return static_cast<Connection*>(self)->workers_->Check().ok() ? 0 : 1;
  }

  static size_t OnData(char* data, size_t, size_t size, void* self) {
    Connection& connection = *static_cast<Connection*>(self);
    if (connection.reply_.body.size() + size > connection.most_bytes_) return 0;
    connection.reply_.body.append(data, size);
    return size;
  }

  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{
      nullptr, curl_slist_free_all};
  const std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(),
                                                     curl_easy_cleanup};
  // Of the present request.
  Reply reply_;
  size_t most_bytes_ = 0;
  const Workers* workers_ = nullptr;
};
// NOLINTEND(google-runtime-int)

HttpClient::HttpClient(std::string url, const std::string& key)
    : url_(std::move(url)),
      headers_{"Content-Type: application/json", "Expect:"} {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  if (!key.empty()) headers_.push_back("Authorization: Bearer " + key);
}

HttpClient::~HttpClient() = default;

absl::StatusOr<HttpClient::Reply> HttpClient::Post(
    const std::string& json, std::chrono::milliseconds timeout,
    size_t most_bytes, const Workers& workers) {
  std::unique_ptr<Connection> connection;
  {
    const MutexLock lock(mutex_);
    if (idle_.empty())
      idle_.push_back(std::make_unique<Connection>(url_, headers_));
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  absl::StatusOr<Reply> reply =
      connection->Post(json, timeout, most_bytes, workers);
  const MutexLock lock(mutex_);
  idle_.push_back(std::move(connection));
  return reply;
}

}  // namespace nearbound::embed
