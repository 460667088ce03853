#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "packet/packet.h"
#include "packet/scene.h"

namespace earshot {

inline constexpr std::size_t kMaxDatagramBytes = 1200;
inline constexpr std::size_t kMinOneShotBytes = 64;

struct SourceCounts {
  std::size_t audible = 0;
  std::size_t shed = 0;  // Those of them that the budget has left well out of date.
};

// Turns one listener's packets into datagrams, within a budget. Not thread-safe.
class Sender {
 public:
  // `stream` tells this sender's datagrams from those of one that it replaces, so draw it at
  // random.
  explicit Sender(std::uint32_t stream);
  Sender(Sender&&) noexcept;
  Sender& operator=(Sender&&) noexcept;
  ~Sender();

  // Call for every update and direct pass. `now_s` is from any clock that does not go back. May
  // return none, or several. The budget is held between kMinBitsPerSecond and kMaxBitsPerSecond.
  std::vector<std::string> Send(const Packet& packet, double now_s,
                                std::uint32_t bits_per_second = kDefaultBitsPerSecond);

  // Forgets what has been sent, for the sake of a receiver that has just joined.
  void Resend();

  // As of the last call to Send().
  [[nodiscard]] SourceCounts CountSources() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

// A datagram of one of the packet's sources, in as much detail as `max_bytes` allows. That is held
// between kMinOneShotBytes and kMaxDatagramBytes.
std::string EncodeOneShot(const Packet& packet, const HeardSource& source, std::size_t max_bytes);

}  // namespace earshot
