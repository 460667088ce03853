#include "engine/beams.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/directivity.h"
#include "engine/world.h"

namespace earshot {

Beams::Beams() {
  rows_.reserve(kRows * (BuiltInDirectivities().size() + kMaxDirectivities));
  for (const auto& [name, directivity] : BuiltInDirectivities())
    Set(name, directivity).IgnoreError();
}

absl::StatusOr<bool> Beams::Set(const std::string& name, const Directivity& directivity) {
  if (!first_rows_.contains(name) &&
      first_rows_.size() == BuiltInDirectivities().size() + kMaxDirectivities) {
    return absl::ResourceExhaustedError(
        absl::StrCat("directivity \"", absl::Utf8SafeCEscape(name), "\": a world holds at most ",
                     kMaxDirectivities, " directivities of its own"));
  }
  const auto [entry, is_new] = first_rows_.try_emplace(name, rows_.size());
  if (is_new) rows_.resize(rows_.size() + kRows);

  bool has_changed = false;
  const std::vector<BandValues>& gains_db = directivity.gains_db;
  for (std::size_t row = 0; row < kRows; ++row) {
    const float at = static_cast<float>(row * (gains_db.size() - 1)) / (kRows - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(at), gains_db.size() - 2);
    BandValues energy;
    for (int band = 0; band < kBandCount; ++band) {
      energy[band] = std::pow(10.0f, std::lerp(gains_db[below][band], gains_db[below + 1][band],
                                               at - static_cast<float>(below)) /
                                         10);
    }
    has_changed |= energy != ToValues(rows_[entry->second + row]);
    rows_[entry->second + row] = ToBands(energy);
  }
  return has_changed && !is_new;
}

absl::StatusOr<const Bands*> Beams::Find(const std::string& name) const {
  if (name.empty()) return nullptr;
  if (const auto entry = first_rows_.find(name); entry != first_rows_.end())
    return &rows_[entry->second];
  return absl::NotFoundError(absl::StrCat(
      "unknown directivity \"", absl::Utf8SafeCEscape(name.substr(0, 100)),
      "\"; the built-in ones are ",
      absl::StrJoin(BuiltInDirectivities(), ", ",
                    [](std::string* out, const auto& entry) { out->append(entry.first); })));
}

}  // namespace earshot
