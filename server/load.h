#pragma once

#include <list>
#include <mutex>
#include <optional>

#include "absl/status/status.h"

namespace earshot {

// How many cores the clocked worlds need for their full rate and effort, and so whether there is
// room for another. Thread-safe.
class Load {
 public:
  // One world's part, for as long as this lives. A new world's is unknown.
  class Part {
   public:
    explicit Part(Load& load);
    ~Part();
    Part(const Part&) = delete;
    Part& operator=(const Part&) = delete;

    // An unknown need counts as a usual world's.
    void Set(std::optional<double> cores);
    // The cores that this world can count on: what the others leave, or else its fair share.
    [[nodiscard]] double Available() const;

   private:
    Load& load_;
    std::list<std::optional<double>>::iterator need_;
  };

  // `limit` is a share of `cores`, or 0 for none.
  Load(double cores, double limit) : cores_(cores), limit_(limit) {}

  // ResourceExhausted if one more usual world would take the load past the limit.
  [[nodiscard]] absl::Status CheckRoom() const;
  [[nodiscard]] double ratio() const;

 private:
  // These two need `mutex_`.
  [[nodiscard]] double Usual() const;
  [[nodiscard]] double Total() const;

  const double cores_;
  const double limit_;
  mutable std::mutex mutex_;
  std::list<std::optional<double>> needs_;
};

}  // namespace earshot
