#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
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
constexpr int GolombBits(std::uint32_t value, int order) {
  return 2 * Width((value >> order) + 1) - 1 + order;
}
constexpr int WideBits(std::uint64_t value) {
  return GolombBits(Width(value), 0) + std::max(Width(value) - 1, 0);
}

class BitWriter {
 public:
  // `value` fits in `count` bits, which are at most 63.
  void Put(std::uint64_t value, int count) {
    const std::size_t word = size_ / 64;
    const int used = size_ % 64;
    if (word + 2 > words_.size()) words_.resize(2 * word + 32);
    words_[word] = LowBits(words_[word], used) | (value << used);
    words_[word + 1] = (value >> 1) >> (63 - used);
    size_ += count;
  }

  void PutFlag(bool flag) { Put(flag ? 1 : 0, 1); }

  // `value` is under 2^28.
  void PutGolomb(std::uint32_t value, int order) {
    const std::uint64_t shifted = value + (std::uint64_t{1} << order);
    const int width = Width(shifted >> 1);
    const int zeros = width - order;
    Put((LowBits(shifted, width) * 2 + 1) << zeros, zeros + 1 + width);
  }

  void PutSigned(int value, int order) { PutGolomb(ZigZag(value), order); }

  void PutWide(std::uint64_t value) {
    const int width = Width(value);
    PutGolomb(width, 0);
    if (width > 1) Put(LowBits(value, width - 1), width - 1);
  }

  void Append(const BitWriter& from, int start, int count) {
    for (const int end = start + count; start < end; start += 63) {
      const int taken = std::min(end - start, 63);
      Put(LowBits(from.At(start), taken), taken);
    }
  }

  void Truncate(int size) { size_ = size; }
  [[nodiscard]] int size() const { return size_; }

  // The last byte is filled with zeros. Valid until the next change.
  std::string_view Bytes() {
    static_assert(std::endian::native == std::endian::little);
    Put(0, 0);
    return {reinterpret_cast<const char*>(words_.data()), static_cast<std::size_t>(size_ + 7) / 8};
  }

 private:
  [[nodiscard]] std::uint64_t At(int bit) const {
    const std::size_t word = bit / 64;
    return (words_[word] >> (bit % 64)) | ((words_[word + 1] << 1) << (63 - bit % 64));
  }

  std::vector<std::uint64_t> words_;
  int size_ = 0;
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
