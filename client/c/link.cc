#include "earshot/link.h"

#include <cstddef>
#include <memory>
#include <utility>

#include "client/c/boundary.h"
#include "client/c/world_handle.h"
#include "client/connection/reconnecting_listener.h"

using namespace earshot;
using namespace earshot::c;

static_assert(EARSHOT_LINK_LIVE == static_cast<int>(LinkState::kLive) &&
              EARSHOT_LINK_FAILED == static_cast<int>(LinkState::kFailed));

struct earshot_link {
  std::unique_ptr<ReconnectingListener> stream;
};

earshot_error earshot::c::ToC(const absl::Status& status) {
  earshot_error error{.code = ResultOf(status)};
  const auto message = status.message();
  std::size_t size = std::min(message.size(), sizeof error.message - 1);
  // Not in the middle of a character.
  while (size > 0 && size < message.size() && (message[size] & 0xc0) == 0x80) --size;
  std::copy_n(message.begin(), size, error.message);
  return error;
}

earshot_link_status earshot::c::ToC(const LinkStatus& status) {
  return {static_cast<earshot_link_state>(status.state), status.connections, ToC(status.why)};
}

LinkOptions earshot::c::LinkOf(const char* address, std::uint32_t silence_limit_ms,
                               const earshot_access* access) {
  LinkOptions link{Text(address, "the address"), Timeout(silence_limit_ms)};
  if (access == nullptr) return link;
  const earshot_access& in = Need(access, "access");
  link.access = {.credential = TextOrEmpty(in.credential),
                 .tls = in.tls,
                 .tls_ca = TextOrEmpty(in.tls_ca),
                 .tls_cert = TextOrEmpty(in.tls_cert),
                 .tls_key = TextOrEmpty(in.tls_key),
                 .tls_name = TextOrEmpty(in.tls_name),
                 .tls_proxy = in.tls_proxy};
  return link;
}

void earshot_access_init(earshot_access* access, size_t size) { Init(access, size, {}); }

void earshot_link_config_init(earshot_link_config* config, size_t size) {
  Init(config, size,
       {.silence_limit_ms = static_cast<uint32_t>(LinkOptions().silence_limit.count())});
}

earshot_result earshot_link_create(const earshot_link_config* config, earshot_link** out_link) {
  return Guard([&] {
    earshot_link*& out = Out(out_link, "out_link");
    const auto in = NeedGrown(config, offsetof(earshot_link_config, access), "config");
    const LinkOptions link = LinkOf(in.address, in.silence_limit_ms, in.access);
    auto stream = ReconnectingListener::Create(link, Text(in.world, "the world id"), in.listener);
    if (!stream.ok()) return stream.status();
    out = new earshot_link{*std::move(stream)};
    return absl::OkStatus();
  });
}

void earshot_link_destroy(earshot_link* link) { delete link; }

earshot_result earshot_link_deliver(earshot_link* link, earshot_player* player) {
  return Guard([&] {
    if (player == nullptr) Refuse("player is NULL");
    const Datagrams taken = Need(link, "link").stream->NextDatagrams({}).value_or(Datagrams());
    std::vector<earshot_bytes> datagrams;
    datagrams.reserve(taken.datagrams.size());
    for (const std::string& bytes : taken.datagrams)
      datagrams.push_back({bytes.data(), bytes.size()});
    return earshot_player_receive_many(player, datagrams.data(), datagrams.size());
  });
}

earshot_result earshot_link_renew(earshot_link* link, const char* token) {
  return Guard([&] { return Need(link, "link").stream->Renew(Text(token, "the token")); });
}

earshot_result earshot_link_get_status(earshot_link* link, earshot_link_status* out_status) {
  return Guard([&] { Need(out_status, "out_status") = ToC(Need(link, "link").stream->status()); });
}
