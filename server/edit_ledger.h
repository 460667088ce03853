#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include "server/live_world.h"

namespace earshot {

// Follows one DriveWorld stream's requests through its world: how many have been applied in full,
// and how much memory the rest take. Not thread-safe.
class EditLedger {
 public:
  // Notes a request of this size, and returns the cost to give to Record().
  std::size_t Add(std::size_t bytes) {
    const std::size_t cost = std::max(bytes, kMinRequestBytes);
    waiting_bytes_ += cost;
    return cost;
  }

  // Notes what the world has done with a request, and returns the report to send if there is news.
  std::optional<v1::EditReport> Record(EditOutput output, std::size_t cost) {
    if (output.part == EditOutput::Part::kGeometry) {
      held_.pop_front();
      held_bytes_ -= output.geometry_bytes;
    } else {
      if (output.part == EditOutput::Part::kAllButGeometry) held_.push_back(taken_);
      held_bytes_ += output.geometry_bytes;
      waiting_bytes_ -= cost;
      ++taken_;
    }
    const std::uint64_t applied = held_.empty() ? taken_ : held_.front();
    if (std::exchange(applied_, applied) != applied) {
      first_update_ = output.report.first_update();
    } else if (output.report.refusals().empty()) {
      return std::nullopt;
    }
    output.report.set_applied_requests(applied_);
    output.report.set_first_update(first_update_);
    return std::move(output.report);
  }

  // Whether the stream may read another request.
  [[nodiscard]] bool has_room() const {
    return waiting_bytes_ < kMaxWaitingBytes && held_bytes_ < kMaxHeldBytes;
  }

  [[nodiscard]] bool all_applied() const { return waiting_bytes_ == 0 && held_.empty(); }

 private:
  // Each request counts as at least kMinRequestBytes, which also bounds their number.
  static constexpr std::size_t kMaxWaitingBytes = std::size_t{16} << 20;
  static constexpr std::size_t kMinRequestBytes = kMaxWaitingBytes / 256;
  // Held geometry has its own, larger allowance, so that poses flow throughout a long build.
  static constexpr std::size_t kMaxHeldBytes = std::size_t{128} << 20;

  std::size_t waiting_bytes_ = 0;
  std::size_t held_bytes_ = 0;
  std::uint64_t taken_ = 0;
  std::deque<std::uint64_t> held_;  // For each request that is held, how many came before it.
  std::uint64_t applied_ = 0;
  std::uint64_t first_update_ = 0;
};

}  // namespace earshot
