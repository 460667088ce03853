#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "packet/compact/receiver.h"
#include "packet/compact/sender.h"

namespace earshot {

// A sender and a receiver, and a clock that goes on by a frame with each packet.
struct Link {
  std::vector<std::string> Send(const Packet& packet) {
    now_s += frame_s;
    std::vector<std::string> datagrams = sender.Send(packet, now_s, bits_per_second);
    for (const std::string& bytes : datagrams) {
      EXPECT_LE(bytes.size(), kMaxDatagramBytes);
      bits += 8.0 * static_cast<double>(bytes.size());
    }
    return datagrams;
  }

  const Packet& Deliver(const std::vector<std::string>& datagrams) {
    for (const std::string& bytes : datagrams) {
      const absl::Status status = receiver.Receive(bytes, now_s);
      EXPECT_TRUE(status.ok()) << status;
    }
    receiver.Refresh(now_s);
    return receiver.packet();
  }

  const Packet& Pass(const Packet& packet, int frames = 1) {
    for (int i = 0; i < frames; ++i) Deliver(Send(packet));
    return receiver.packet();
  }

  const Packet& Wait(double seconds) {
    now_s += seconds;
    return Deliver({});
  }

  std::uint32_t bits_per_second = kDefaultBitsPerSecond;
  double frame_s = 1.0 / 30;
  Sender sender{1};
  Receiver receiver;
  double now_s = 1000;
  double bits = 0;
};

}  // namespace earshot
