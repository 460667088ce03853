#pragma once

#include <cmath>

#include "engine/math/bands.h"
#include "engine/math/vec3.h"

// The share of the energy that passes an obstacle. A detour is how much longer the way by an edge
// is than the straight line. It is negative where the edge is clear of that line.
namespace earshot {

// 1 / wavelength, at 343.2 m/s.
EARSHOT_HOST_DEVICE inline Bands WavesPerMetre() {
  return Bands{{62.5f, 125, 250, 500, 1000, 2000, 4000, 8000}} * (1 / 343.2f);
}

// 0 up to `low` and 1 from `high`, with no kink. The two may be in either order.
EARSHOT_HOST_DEVICE inline float Ramp(float x, float low, float high) {
  const float t = Clamp((x - low) / (high - low), 0.0f, 1.0f);
  return t * t * (3 - 2 * t);
}

// The root of a detour grows in step with the distance from the shadow's boundary.
EARSHOT_HOST_DEVICE inline float SignedRoot(float x) {
  return std::copysign(std::sqrt(std::fabs(x)), x);
}

// 1 / (4 + 20 N) in the shadow, for the Fresnel number N: Maekawa's law, but with theory's quarter
// on the boundary in place of his third. On the lit side it goes on with the same slope, to no loss
// at N = -0.3. `excess` multiplies N; see ExcessOfAngle() and ExcessOfBends().
EARSHOT_HOST_DEVICE inline Bands PassedFromPoint(float detour_m, const Bands& excess) {
  const Bands fresnel = WavesPerMetre() * (2 * detour_m);
  if (detour_m >= 0) return Splat(1) / (Splat(4) + fresnel * excess * 20);
  const Bands nearness = AtLeast(Splat(1) + fresnel * (1 / 0.3f), 0);
  return Splat(1) / (Splat(1) + nearness * nearness * 3);
}

// The same from a source across which the root of the detour varies by +-`blur`. The part that is
// seen and the part that is hidden each act as a point at their middle.
EARSHOT_HOST_DEVICE inline Bands PassedByEdge(float detour_m, float blur = 0,
                                              const Bands& excess = Splat(1)) {
  const float root = SignedRoot(detour_m);
  if (blur <= std::fabs(root)) return PassedFromPoint(detour_m, excess);
  const float seen = Ramp(root, blur, -blur);
  return PassedFromPoint(-Square((root - blur) / 2), excess) * seen +
         PassedFromPoint(Square((root + blur) / 2), excess) * (1 - seen);
}

// The excess of a route with one bend. Maekawa's 20 N is a mean over angles. Deep in the shadow of
// a rigid half plane, theory has 4 pi^2 N / (1 + sin(a / 2))^2 for an even turn by the angle a.
// That is taken here, to at most 1.5 dB below his curve.
EARSHOT_HOST_DEVICE inline float ExcessOfAngle(float length_m, float detour_m) {
  const float sine = std::sqrt(Max(1 - Square(1 - detour_m / length_m), 0.0f));
  return Min(Square(kPi) / 5 / Square(1 + sine), 1.4f);
}

// What two bends of one route, `apart_m` from each other, add to its excess, as a share of it.
// Bends within a few wavelengths act as one, as for a thick barrier in ISO 9613-2, and a bend that
// only grazes its edge adds nothing. Turns are in radians.
EARSHOT_HOST_DEVICE inline Bands ExcessOfBends(float turn, float other_turn, float apart_m) {
  const Bands waves = WavesPerMetre() * apart_m;
  return waves * waves / (waves * waves + Splat(75)) * (3 * turn * other_turn);
}

// The amplitude that passes a half plane by Kirchhoff's theory, without its ripple. It is a half on
// the boundary, and two half planes that leave everything open add up to 1.
EARSHOT_HOST_DEVICE inline Bands AmplitudePastEdge(float detour_m) {
  const Bands roots_of_waves = {{0.427f, 0.604f, 0.853f, 1.207f, 1.707f, 2.414f, 3.414f, 4.828f}};
  const Bands v = roots_of_waves * (2 * std::sqrt(std::fabs(detour_m)));
  const Bands rise = Splat(1) + v * 0.62f;
  const Bands shadow = rise / (rise * 2 + v * (Splat(2) + v * 2.755f));
  return detour_m >= 0 ? shadow : Splat(1) - shadow;
}

// An obstacle with two edges: both detours are positive if it blocks the line. The two sides add in
// amplitude if it is narrow for the wavelength, and in energy if it is wide. A `far_weight` of 0
// leaves the near edge alone.
EARSHOT_HOST_DEVICE inline Bands PassedByStrip(float near_detour_m, float far_detour_m,
                                               float far_weight = 1, float blur = 0) {
  const Bands amplitude =
      AmplitudePastEdge(near_detour_m) + AmplitudePastEdge(far_detour_m) * far_weight;
  const Bands energy =
      PassedByEdge(near_detour_m, blur) + PassedByEdge(far_detour_m, blur) * far_weight;
  return Within(Greater(amplitude * amplitude, energy), 0, 1);
}

}  // namespace earshot
