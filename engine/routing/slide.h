#pragma once

#include "engine/routing/polyline.h"

namespace earshot {

// Slides the corners along their edges, each within its room, to make the line as short as it can
// be. The length is convex in the slides and each leg joins only two, so this is Newton's method on
// a tridiagonal system. It takes no notice of what is in the way.
[[gnu::noinline]] EARSHOT_HOST_DEVICE inline void SlideToShortest(Line& line) {
  constexpr float kAtEndMetres = 1e-4f;
  const int last = line.last();
  std::uint32_t held = 0;  // Corners that the others would drag past an end.
  for (int iteration = 0; iteration < 6 + last; ++iteration) {
    // Elimination, from the front: step[i] = free[i] - coupling[i] * step[i + 1].
    float slope[Line::kCapacity], step[Line::kCapacity], coupling[Line::kCapacity];
    step[0] = coupling[0] = step[last] = 0;
    Vec3 in = line[1].point - line[0].point;
    float length_m = Length(in);
    float in_stiffness = 1 / Max(length_m, 1e-3f);
    in = in * in_stiffness;
    float behind = 0;
    for (int i = 1; i < last; ++i) {
      const Corner& corner = line[i];
      Vec3 out = line[i + 1].point - corner.point;
      const float out_m = Length(out), out_stiffness = 1 / Max(out_m, 1e-3f);
      length_m += out_m;
      out = out * out_stiffness;
      const float in_cosine = Dot(in, corner.along), out_cosine = Dot(out, corner.along);
      slope[i] = in_cosine - out_cosine;
      const float ahead = out_stiffness * (0.99f * out_cosine * Dot(out, line[i + 1].along) -
                                           Dot(corner.along, line[i + 1].along));
      if (corner.is_loose() || (held >> i & 1) != 0 ||
          corner.room_m[slope[i] < 0 ? 1 : 0] < kAtEndMetres) {
        step[i] = coupling[i] = 0;
      } else {
        const float pivot = in_stiffness * (1 - 0.99f * Square(in_cosine)) +
                            out_stiffness * (1 - 0.99f * Square(out_cosine)) -
                            behind * coupling[i - 1];
        step[i] = -(slope[i] + behind * step[i - 1]) / pivot;
        coupling[i] = ahead / pivot;
      }
      in = out, in_stiffness = out_stiffness, behind = ahead;
    }

    float scale = 1, gain_m = 0;
    const std::uint32_t was_held = held;
    for (int i = last - 1; i > 0; --i) {
      step[i] -= coupling[i] * step[i + 1];
      gain_m -= slope[i] * step[i];
      const float room_m = line[i].room_m[step[i] > 0 ? 1 : 0];
      if (std::fabs(step[i]) * scale <= room_m || step[i] == 0) continue;
      if (room_m < kAtEndMetres) held |= 1u << i;
      scale = room_m / std::fabs(step[i]);
    }
    if (held != was_held) continue;
    if (!(gain_m > 1e-5f)) return;

    const bool is_final = gain_m < 2e-3f && scale == 1;
    for (int i = 1; i < last; ++i) line[i].Slide(step[i] * scale);
    if (is_final) return;
    for (int halvings = 0; halvings < 8 && line.Metres() > length_m + 1e-4f; ++halvings) {
      scale /= 2;
      for (int i = 1; i < last; ++i) line[i].Slide(-step[i] * scale);
    }
    held = 0;
  }
}

}  // namespace earshot
