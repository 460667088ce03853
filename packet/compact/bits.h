#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

// Fields of any width, least significant bit first. docs/packets.md defines the codes.
namespace earshot::compact {

constexpr int Width(std::uint64_t value) { return 64 - std::countl_zero(value); }
constexpr std::uint64_t LowBits(std::uint64_t value, int count) {
  return value & ((std::uint64_t{1} << count) - 1);
}

constexpr std::uint32_t ZigZag(int value) {
  return (static_cast<std::uint32_t>(value) << 1) ^ (value < 0 ? ~0u : 0u);
}

struct Code {
  // The two take at most 63 bits.
  [[nodiscard]] constexpr Code Then(Code next) const {
    return {value | (next.value << count), count + next.count};
  }

  std::uint64_t value = 0;
  int count = 0;
};

// `value` is under 2^28.
constexpr Code Golomb(std::uint32_t value, int order) {
  const std::uint64_t shifted = value + (std::uint64_t{1} << order);
  const int width = Width(shifted | 1) - 1;
  const int zeros = width - order;
  return {(LowBits(shifted, width) * 2 + 1) << zeros, zeros + 1 + width};
}

constexpr int WideBits(std::uint64_t value) {
  return Golomb(Width(value), 0).count + std::max(Width(value) - 1, 0);
}

class BitWriter {
 public:
  static constexpr int kMaxPutBits = 56;

  // `value` fits in `count` bits, which are at most kMaxPutBits.
  void Put(std::uint64_t value, int count) {
    static_assert(std::endian::native == std::endian::little);
    const unsigned size = size_;
    if (size / 8 + 2 * sizeof value > bytes_.size()) [[unlikely]]
      Grow();
    const std::uint64_t word = last_ | (value << (size % 8));
    std::memcpy(&bytes_[size / 8], &word, sizeof word);
    last_ = word >> ((size % 8 + count) / 8 * 8);
    size_ = size + count;
  }

  void PutFlag(bool flag) { Put(flag ? 1 : 0, 1); }

  void Put(Code code) { Put(code.value, code.count); }
  void PutGolomb(std::uint32_t value, int order) { Put(Golomb(value, order)); }

  void PutSigned(int value, int order) { PutGolomb(ZigZag(value), order); }

  void PutWide(std::uint64_t value) {
    const int width = Width(value);
    PutGolomb(width, 0);
    const int rest = std::max(width - 1, 0);
    const int low = std::min(rest, kMaxPutBits);
    Put(LowBits(value, low), low);
    if (rest > low) Put(LowBits(value >> low, rest - low), rest - low);
  }

  void Append(const BitWriter& from, int start, int count) {
    for (const int end = start + count; start < end; start += kMaxPutBits) {
      const int taken = std::min(end - start, kMaxPutBits);
      std::uint64_t word = 0;
      std::memcpy(&word, &from.bytes_[start / 8], sizeof word);
      Put(LowBits(word >> (start % 8), taken), taken);
    }
  }

  void Truncate(int size) {
    size_ = size;
    last_ = size % 8 == 0 ? 0 : LowBits(bytes_[size / 8], size % 8);
  }
  [[nodiscard]] int size() const { return static_cast<int>(size_); }

  // The last byte is filled with zeros. Valid until the next change.
  std::string_view Bytes() {
    Put(0, 0);
    return {reinterpret_cast<const char*>(bytes_.data()), static_cast<std::size_t>(size_ + 7) / 8};
  }

 private:
  [[gnu::noinline, gnu::cold]] void Grow() { bytes_.resize(2 * bytes_.size() + 256); }

  std::vector<unsigned char> bytes_;
  std::uint64_t last_ = 0;  // The byte that is being filled.
  unsigned size_ = 0;
};

// After the first fault it reads only zeros, so a caller may check ok() once, at the end.
class BitReader {
 public:
  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t Get(int count) {
    Require(count <= left());
    std::uint64_t value = 0;
    for (int done = 0; ok_ && done < count;) {
      const int taken = std::min(8 - position_ % 8, count - done);
      const std::uint64_t byte = static_cast<unsigned char>(bytes_[position_ / 8]);
      value |= LowBits(byte >> (position_ % 8), taken) << done;
      done += taken;
      position_ += taken;
    }
    return value;
  }

  int GetInt(int count) { return static_cast<int>(Get(count)); }
  bool GetFlag() { return Get(1) != 0; }

  int GetGolomb(int order) {
    int width = order;
    while (ok_ && !GetFlag()) Require(++width <= kMaxGolombWidth);
    return ok_ ? (1 << width) + GetInt(width) - (1 << order) : 0;
  }

  int GetSigned(int order) {
    const int folded = GetGolomb(order);
    return folded % 2 == 0 ? folded / 2 : -(folded / 2) - 1;
  }

  std::uint64_t GetWide() {
    const int width = Within(GetGolomb(0), 0, 64);
    return width == 0 ? 0 : (std::uint64_t{1} << (width - 1)) | Get(width - 1);
  }

  int Within(int value, int low, int high) {
    Require(value >= low && value <= high);
    return ok_ ? value : low;
  }

  void Require(bool condition) { ok_ = ok_ && condition; }
  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] int left() const { return static_cast<int>(8 * bytes_.size()) - position_; }

 private:
  static constexpr int kMaxGolombWidth = 26;

  std::string_view bytes_;
  int position_ = 0;
  bool ok_ = true;
};

}  // namespace earshot::compact
