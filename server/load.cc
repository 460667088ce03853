#include "server/load.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "proto/try_later.h"

namespace earshot {

Load::Part::Part(Load& load) : load_(load) {
  const std::lock_guard lock(load_.mutex_);
  need_ = load_.needs_.emplace(load_.needs_.end());
}

Load::Part::~Part() {
  const std::lock_guard lock(load_.mutex_);
  load_.needs_.erase(need_);
}

void Load::Part::Set(std::optional<double> cores) {
  const std::lock_guard lock(load_.mutex_);
  *need_ = cores;
}

double Load::Part::Available() const {
  const std::lock_guard lock(load_.mutex_);
  const double others = load_.Total() - need_->value_or(load_.Usual());
  const auto awake = std::ranges::count_if(load_.needs_, [](auto need) { return need != 0.0; });
  return std::max(load_.cores_ - others, load_.cores_ / std::max(static_cast<double>(awake), 1.0));
}

absl::Status Load::CheckRoom() const {
  const std::lock_guard lock(mutex_);
  if (limit_ == 0 || Total() + Usual() <= limit_ * cores_) return absl::OkStatus();
  return TryLaterError(absl::StrCat("the server is busy: its worlds need ",
                                    std::round(100 * Total() / cores_), "% of its ", cores_,
                                    " cores, and another would pass --max-load ", limit_));
}

double Load::ratio() const {
  const std::lock_guard lock(mutex_);
  return Total() / cores_;
}

// The median, but one large world does not close a server that has room for small ones.
double Load::Usual() const {
  std::vector<double> known;
  for (const std::optional<double>& need : needs_) {
    if (need && *need > 0) known.push_back(*need);
  }
  if (known.empty()) return 0;
  const auto median = known.begin() + (std::ssize(known) - 1) / 2;
  std::ranges::nth_element(known, median);
  return std::min(*median, cores_ / 4);
}

double Load::Total() const {
  const double usual = Usual();
  double total = 0;
  for (const std::optional<double>& need : needs_) total += need.value_or(usual);
  return total;
}

}  // namespace earshot
