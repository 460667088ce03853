#include "server/hearing.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "packet/compact/sender.h"

namespace earshot {

Hearing HearingOf(const Packet& packet, const HeardSource& source, std::size_t one_shot_bytes) {
  const std::span<const Path> paths = packet.PathsOf(source);
  BandValues total = source.late.energy;
  for (const Path& path : paths) {
    std::ranges::transform(total, path.energy, total.begin(), std::plus());
  }
  Hearing hearing = {
      .listener = packet.listener,
      .source = source.id,
      .level_db = source.level_db + 10 * std::log10(std::ranges::max(total)),
      .delay_s = source.late.onset_s,
      .direction = source.late.direction,
      .has_line_of_sight = std::ranges::count(paths, PathKind::kDirect, &Path::kind) > 0};

  const auto strength = [](const Path& path) { return std::ranges::max(path.energy); };
  const float floor = std::pow(10.0f, (packet.noise_floor_db - source.level_db) / 10);
  auto first =
      std::ranges::find_if(paths, [&](const Path& path) { return strength(path) >= floor; });
  if (first == paths.end() && !source.has_late)
    first = std::ranges::max_element(paths, {}, strength);
  if (first != paths.end()) {
    hearing.delay_s = first->delay_s;
    hearing.direction = first->direction;
  }
  if (one_shot_bytes > 0) hearing.one_shot = EncodeOneShot(packet, source, one_shot_bytes);
  return hearing;
}

}  // namespace earshot
