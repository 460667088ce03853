#include "server/monitor.h"

#include <civetweb.h>

#include <array>
#include <exception>
#include <memory>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace earshot {
namespace {

int Reply(mg_connection* connection, int code, const std::string& body,
          const char* type = "text/plain") {
  mg_printf(connection,
            "HTTP/1.1 %d %s\r\nContent-Type: %s; charset=utf-8\r\nContent-Length: %zu\r\n"
            "Connection: close\r\n\r\n",
            code, mg_get_response_code_text(connection, code), type, body.size());
  if (std::string_view(mg_get_request_info(connection)->request_method) != "HEAD") {
    mg_write(connection, body.data(), body.size());
  }
  return code;
}

}  // namespace

Monitor::~Monitor() {
  if (context_ != nullptr) mg_stop(context_);
}

absl::StatusOr<int> Monitor::Start(const ListenAddress& address) {
  if (address.host.starts_with('[') && mg_check_feature(MG_FEATURES_IPV6) == 0) {
    return absl::UnimplementedError("this system's CivetWeb library was built without IPv6");
  }
  mg_callbacks callbacks{};
  callbacks.begin_request = [](mg_connection* connection) {
    const mg_request_info& request = *mg_get_request_info(connection);
    const Monitor& self = *static_cast<Monitor*>(request.user_data);
    const std::string_view path = request.local_uri;
    if (path == kHealthPath) return Reply(connection, 200, "ok\n");
    if (path == kReadyPath) {
      return self.is_ready_ ? Reply(connection, 200, "ready\n")
                            : Reply(connection, 503, "not ready\n");
    }
    if (path != "/metrics") return Reply(connection, 404, "try /metrics, /healthz or /readyz\n");
    try {
      return Reply(connection, 200, self.scrape_(), "text/plain; version=0.0.4");
    } catch (const std::exception&) {
      return 500;
    }
  };
  const std::string where = address.ToString();
  // A connection that says nothing holds a thread until the timeout, and probes wait behind it.
  std::array<const char*, 7> options = {"listening_ports",    where.c_str(), "num_threads", "8",
                                        "request_timeout_ms", "2000",        nullptr};
  context_ = mg_start(&callbacks, this, options.data());
  mg_server_port bound{};
  if (context_ == nullptr || mg_get_server_ports(context_, 1, &bound) != 1) {
    return absl::UnavailableError("the HTTP library could not bind it");
  }
  return bound.port;
}

absl::StatusOr<std::string> Fetch(const std::string& address, const char* path,
                                  std::chrono::milliseconds timeout) {
  const absl::StatusOr<ListenAddress> where = ResolveAddress(address);
  if (!where.ok()) return where.status();
  mg_init_library(0);
  const absl::Cleanup exit_library = [] { mg_exit_library(); };
  std::array<char, 256> error{};
  const std::unique_ptr<mg_connection, void (*)(mg_connection*)> connection(
      mg_connect_client(where->host.c_str(), where->port, 0, error.data(), error.size()),
      mg_close_connection);
  if (!connection) return absl::UnavailableError(absl::StrCat("cannot connect: ", error.data()));
  mg_printf(connection.get(), "GET %s HTTP/1.0\r\n\r\n", path);
  if (mg_get_response(connection.get(), error.data(), error.size(),
                      static_cast<int>(timeout.count())) < 0) {
    return absl::UnavailableError(absl::StrCat("no HTTP answer: ", error.data()));
  }
  const int code = mg_get_response_info(connection.get())->status_code;
  if (code != 200) return absl::UnavailableError(absl::StrCat(path, " answered ", code));
  std::string page;
  std::array<char, 4096> part{};
  for (int size = 0; (size = mg_read(connection.get(), part.data(), part.size())) > 0;) {
    page.append(part.data(), size);
  }
  return page;
}

}  // namespace earshot
