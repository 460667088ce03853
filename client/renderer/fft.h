#pragma once

#include <complex>
#include <memory>
#include <span>
#include <vector>

struct kiss_fftr_state;

namespace earshot::render {

// The spectrum of a real signal. Allocates, so it serves set-up only.
class Fft {
 public:
  // The size is the next power of two.
  explicit Fft(int min_size);

  [[nodiscard]] int size() const { return size_; }

  // Pads `signal`, which must fit, with zeros. Returns size() / 2 + 1 bins, unscaled.
  [[nodiscard]] std::vector<std::complex<float>> Transform(std::span<const float> signal);

 private:
  int size_;
  std::unique_ptr<kiss_fftr_state, void (*)(void*)> plan_;
};

}  // namespace earshot::render
