#include "server/leases.h"

#include <algorithm>
#include <chrono>

namespace earshot {

void Leases::Add(Subscriber* stream, const Caller& caller, std::uint64_t stream_id) {
  if (caller.expiry == kNever) return;
  const std::lock_guard lock(mutex_);
  leases_[stream] = {caller, stream_id};
  if (caller.expiry >= next_check_) return;
  next_check_ = caller.expiry;
  sooner_.notify_one();
}

void Leases::Remove(Subscriber* stream) {
  const std::lock_guard lock(mutex_);
  leases_.erase(stream);
}

bool Leases::Renew(const Caller& player, std::uint64_t stream_id) {
  const std::lock_guard lock(mutex_);
  bool is_found = false;
  for (auto& [stream, lease] : leases_) {
    if (lease.stream_id != stream_id || lease.caller.seat != player.seat) continue;
    lease.caller.expiry = std::max(lease.caller.expiry, player.expiry);
    is_found = true;
  }
  return is_found;
}

void Leases::Run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Expiry now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    next_check_ = now + std::chrono::hours(1);  // A far expiry would overflow the wait.
    for (auto next = leases_.begin(); next != leases_.end();) {
      if (const Expiry expiry = next->second.caller.expiry; expiry > now) {
        next_check_ = std::min(next_check_, expiry);
        ++next;
      } else {
        next->first->OnEnd(absl::UnauthenticatedError("the stream's credential has expired"));
        next = leases_.erase(next);
      }
    }
    const Expiry until = next_check_;
    sooner_.wait_until(lock, stop, until, [&] { return next_check_ < until; });
  }
}

}  // namespace earshot
