#pragma once

#include <string>

namespace earshot {

// Plays a short match through a server on loopback, writes what one player hears to `wav_path`,
// and prints a summary. Throws std::runtime_error on failure.
void RunDemo(const std::string& wav_path);

}  // namespace earshot
