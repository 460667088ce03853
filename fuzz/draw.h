#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

namespace earshot {

// Reads a fuzzer's input as a run of choices. Once it has run out, every choice is the first.
class Draw {
 public:
  explicit Draw(std::string_view input) : input_(input) {}

  [[nodiscard]] bool empty() const { return input_.empty(); }

  std::string_view Bytes(std::size_t most) {
    const std::string_view bytes = input_.substr(0, most);
    input_.remove_prefix(bytes.size());
    return bytes;
  }

  // `count` is from 1 to 256.
  int Below(int count) { return empty() ? 0 : static_cast<std::uint8_t>(Bytes(1)[0]) % count; }

  bool OneIn(int count) { return Below(count) == count - 1; }

  template <typename Value, std::size_t N>
  Value Among(const std::array<Value, N>& values) {
    return values[Below(N)];
  }

  template <typename Value>
  Value Bits() {
    Value value{};
    Bytes(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  // From -4 to 4 in eighths, so that things often touch or coincide.
  double Small() { return Bits<std::int8_t>() % 33 / 8.0; }

  // Something to put in place of `old`. Raw bits alone would almost never pass validation.
  double Number(double old) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    constexpr std::array kEdges = {0.0,   1.0,   10.0, 20.0,  50.0,      60.0, 100.0,
                                   200.0, 1e4,   1e5,  1e7,   1e12,      1e-4, 1e-12,
                                   1e-30, 1e-44, 3e38, 1e300, kInfinity, kNan};
    const int kind = Below(8);
    if (kind == 0) return Small();
    if (kind == 1) return Below(256) / 255.0;
    if (kind == 2) return Bits<float>();
    if (kind == 3) return old + Small();
    const double sign = OneIn(4) ? -1 : 1;
    if (kind == 4) return old + sign * std::pow(10, -Below(10));
    if (kind == 5) return old * sign * std::pow(10, Below(17) - 8);
    return sign * Among(kEdges);
  }

  std::uint64_t Integer() {
    const int kind = Below(4);
    if (kind < 2) return Below(6);
    return kind == 2 ? (std::uint64_t{1} << Below(64)) - 1 : Bits<std::uint64_t>();
  }

 private:
  std::string_view input_;
};

}  // namespace earshot
