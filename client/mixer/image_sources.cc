#include "client/mixer/image_sources.h"

#include <cmath>

#include "packet/usable.h"

namespace earshot {

using namespace usable;

Position ApparentPosition(const Packet& packet, const Direction& direction, float delay_s,
                          const Position& listener, const Space& space) {
  const double metres = Clamp(delay_s, 0, kMaxDelaySeconds) * packet.speed_m_per_s;
  const double scale =
      metres / space.metres_per_unit / std::hypot(direction[0], direction[1], direction[2]);
  if (!std::isnormal(scale)) return listener;
  return {listener[0] + scale * direction[0], listener[1] + scale * direction[1],
          listener[2] + scale * direction[2]};
}

std::vector<ImageSource> ToImageSources(const Packet& packet, const HeardSource& source,
                                        const Position& listener, const Space& space) {
  std::vector<ImageSource> images;
  for (const Path& path : PathsWithin(packet, source)) {
    images.push_back({path.id, path.kind,
                      ApparentPosition(packet, path.direction, path.delay_s, listener, space),
                      Clamp(path.delay_s, 0, kMaxDelaySeconds), UsableEnergy(path.energy)});
    for (float& gain : images.back().gains) gain = std::sqrt(gain);
  }
  return images;
}

}  // namespace earshot
