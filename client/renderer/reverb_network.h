#pragma once

#include <array>
#include <vector>

#include "client/renderer/block.h"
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

// A feedback delay network with one decay time at all frequencies. Its output starts with its
// input, at full strength.
class ReverbNetwork {
 public:
  // `shape` must outlive the network.
  ReverbNetwork(const NetworkShape& shape, float decay_s);

  // Adds to `output`.
  void Process(const Block& input, LineBlocks& output);

 private:
  const NetworkShape* shape_;
  std::vector<Ring> rings_;
  std::array<float, kLineCount> feedback_gains_{};
  std::array<float, kLineCount> tap_gains_{};
};

// Spreads each echo of the networks' summed output over every line and a few milliseconds, which
// makes the tail dense from its start. Its outputs are uncorrelated and equally strong.
class Diffuser {
 public:
  // `shape` must outlive the diffuser.
  explicit Diffuser(const NetworkShape& shape);

  void Process(LineBlocks& signal);

 private:
  const NetworkShape* shape_;
  std::vector<Ring> rings_;
};

}  // namespace earshot::render
