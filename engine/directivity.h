#pragma once

#include <map>
#include <string>

#include "packet/scene.h"

namespace earshot {

// "omni", "cardioid", "dipole", "voice", "loudspeaker" and "horn", in steps of 5 degrees. Each is
// 0 dB on its axis, and nowhere under -30 dB.
const std::map<std::string, Directivity>& BuiltInDirectivities();

}  // namespace earshot
