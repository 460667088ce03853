#include "client/renderer/fft.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "kiss_fftr.h"

namespace earshot::render {

Fft::Fft(int min_size)
    : size_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max(min_size, 4))))),
      plan_(kiss_fftr_alloc(size_, 0, nullptr, nullptr), &kiss_fftr_free) {}

std::vector<std::complex<float>> Fft::Transform(std::span<const float> signal) {
  std::vector<float> padded(size_);
  std::ranges::copy(signal, padded.begin());
  std::vector<std::complex<float>> bins(size_ / 2 + 1);
  kiss_fftr(plan_.get(), padded.data(), reinterpret_cast<kiss_fft_cpx*>(bins.data()));
  return bins;
}

}  // namespace earshot::render
