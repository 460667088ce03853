#include <algorithm>

#include "packet/compact/audible.h"
#include "packet/compact/change.h"
#include "packet/compact/fold.h"
#include "packet/compact/frame.h"
#include "packet/compact/sender.h"

namespace earshot {

using namespace compact;

std::string EncodeOneShot(const Packet& packet, const HeardSource& source, std::size_t max_bytes) {
  Audible audible(packet, source, Audible::FloorOf(Audible::AboveDb(packet, source)));
  if (!audible.Hears(Load(SketchBody(audible).energy) + audible.StraightEnergy())) audible = {};

  BitWriter out;
  WriteOneShotHeader(packet, source, out);
  const auto bytes = static_cast<int>(std::clamp(max_bytes, kMinOneShotBytes, kMaxDatagramBytes));
  Folder().Write(audible, {}, kMaxOtherPaths, 8 * (bytes - kChecksumBytes) - out.size(), out);
  return Seal(out.Bytes());
}

}  // namespace earshot
