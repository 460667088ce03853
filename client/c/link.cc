#include "earshot/link.h"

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

void earshot_link_config_init(earshot_link_config* config, size_t size) {
  Init(config, size,
       {.silence_limit_ms = static_cast<uint32_t>(LinkOptions().silence_limit.count())});
}

earshot_result earshot_link_create(const earshot_link_config* config, earshot_link** out_link) {
  return Guard([&] {
    earshot_link*& out = Out(out_link, "out_link");
    const earshot_link_config& in = Need(config, "config");
    const LinkOptions link{Text(in.address, "the address"), Timeout(in.silence_limit_ms)};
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

earshot_result earshot_link_get_status(earshot_link* link, earshot_link_status* out_status) {
  return Guard([&] { Need(out_status, "out_status") = ToC(Need(link, "link").stream->status()); });
}
