#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "packet/packet.h"
#include "proto/api_types.h"

// A packet as the bytes that the server sends. Lossless, and free of protobuf's headers.
namespace earshot {

// Replaces `bytes` with a serialized earshot.v1.ListenResponse that holds `packet`. Thread-safe.
void EncodePacket(const Packet& packet, std::string* bytes);
// The same for compact packets.
std::string EncodeDatagrams(const Datagrams& datagrams);

// Fails with InvalidArgument if the bytes are malformed or their arrays disagree in length.
absl::StatusOr<Packet> DecodePacket(std::string_view bytes);

}  // namespace earshot
