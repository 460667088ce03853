#pragma once

#include <array>
#include <memory_resource>
#include <vector>

#include "client/renderer/block.h"
#include "client/renderer/kernels.h"
#include "client/renderer/ring.h"

namespace earshot::render {

// The delays and signs that all of a reverb's networks share. Their responses are therefore one
// noise under different envelopes, and a mix of two has a predictable level and decay.
struct NetworkShape {
  explicit NetworkShape(int sample_rate_hz);

  struct Line {
    int length = 0;
    int tap = 0;        // Where along the line the output is taken.
    int diffusion = 0;  // The line's delay in the Diffuser.
    float input_sign = 1;
    float feedback_sign = 1;
    float tap_sign = 1;
    float diffusion_sign = 1;
    float output_sign = 1;
  };

  int sample_rate_hz;
  std::array<Line, kLineCount> lines;
};

// A feedback delay network with one decay time at all frequencies.
class ReverbNetwork {
 public:
  // `shape` must outlive the network.
  ReverbNetwork(const NetworkShape& shape, float decay_s, std::pmr::memory_resource* memory);

  // Adds what goes into each line to `output`, as loud as it will be at the line's tap. Meanwhile
  // fetches into the cache what `next` will need.
  void Process(const Block& input, LineBlocks& output, const ReverbNetwork& next);

 private:
  const NetworkShape* shape_;
  // Each line is overwritten where it is read, and has a quantum of room for a read that wraps.
  std::pmr::vector<float> samples_;
  std::array<int, kLineCount> starts_{};
  std::array<int, kLineCount> places_{};  // From each line's start.
  NetworkGains gains_;
};

// Takes the networks' summed output at the lines' taps, so that the tail starts at full strength.
// Then spreads each echo over every line and a few milliseconds, which makes it dense from its
// start. The outputs are uncorrelated and equally strong.
class Diffuser {
 public:
  // `shape` must outlive the diffuser.
  Diffuser(const NetworkShape& shape, std::pmr::memory_resource* memory);

  void Process(LineBlocks& signal);

 private:
  const NetworkShape* shape_;
  std::vector<Ring> taps_;
  std::vector<Ring> rings_;
};

}  // namespace earshot::render
