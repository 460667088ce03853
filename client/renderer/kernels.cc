#include "client/renderer/kernels.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "client/renderer/directions.h"

// The kernels keep vectors in arrays, which the scalable instruction sets do not allow, and they
// use eight lanes at most.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_AVX3 | HWY_AVX3_DL | HWY_SSSE3)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "client/renderer/kernels.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace earshot::render::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, kLanes>;
using Vector = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr auto kWidth = static_cast<std::ptrdiff_t>(hn::MaxLanes(kTag));

HWY_INLINE Vector Get(const float* from) { return hn::LoadU(kTag, from); }
// For a value that is used twice, which GCC would load twice.
HWY_INLINE Vector GetOnce(const float* from) {
  Vector value = Get(from);
#if HWY_TARGET == HWY_AVX2
  asm("" : "+x"(value.raw));
#endif
  return value;
}
HWY_INLINE void Put(Vector value, float* to) { hn::StoreU(value, kTag, to); }
HWY_INLINE Vector All(float value) { return hn::Set(kTag, value); }

// Swaps the rows and columns of eight runs of eight values.
HWY_INLINE void Transpose(const float* from, std::ptrdiff_t from_stride, float* to,
                          std::ptrdiff_t to_stride) {
#if HWY_TARGET == HWY_AVX2
  const hn::Half<Tag> half;
  for (std::ptrdiff_t column = 0; column < kLanes; column += 4) {
    Vector rows[4];
    for (std::ptrdiff_t i = 0; i < 4; ++i) {
      rows[i] = hn::Combine(kTag, hn::LoadU(half, from + (i + 4) * from_stride + column),
                            hn::LoadU(half, from + i * from_stride + column));
    }
    const Vector low02 = hn::InterleaveLower(kTag, rows[0], rows[2]);
    const Vector low13 = hn::InterleaveLower(kTag, rows[1], rows[3]);
    const Vector high02 = hn::InterleaveUpper(kTag, rows[0], rows[2]);
    const Vector high13 = hn::InterleaveUpper(kTag, rows[1], rows[3]);
    Put(hn::InterleaveLower(kTag, low02, low13), to + column * to_stride);
    Put(hn::InterleaveUpper(kTag, low02, low13), to + (column + 1) * to_stride);
    Put(hn::InterleaveLower(kTag, high02, high13), to + (column + 2) * to_stride);
    Put(hn::InterleaveUpper(kTag, high02, high13), to + (column + 3) * to_stride);
  }
#else
  for (std::ptrdiff_t i = 0; i < kLanes; ++i) {
    for (std::ptrdiff_t j = 0; j < kLanes; ++j) to[j * to_stride + i] = from[i * from_stride + j];
  }
#endif
}

// Each run of `Run` frames takes its values from the same places relative to the frame, so they are
// plain loads. Towards a run's ends the curve through them is used a little off its middle.
template <int Run, bool IsLight>
HWY_INLINE void ReadInRuns(const TapCursors& cursors, LaneBlock& output) {
  constexpr int kRuns = kQuantum / Run;
  // Where the values before and at the start of each run's interval are, and how far on it starts.
  alignas(32) int outer_places[kRuns][kLanes];
  alignas(32) int inner_places[kRuns][kLanes];
  alignas(32) float fractions[kRuns][kLanes];
  for (int run = 0; run < kRuns; ++run) {
    HWY_UNROLL(1)
    for (int lane = 0; lane < kLanes; ++lane) {
      const float drift = cursors.drift[lane];
      float start = cursors.start[lane] + drift * static_cast<float>(run * Run);
      if constexpr (!IsLight && Run == kLanes) {
        const float share = (static_cast<float>(run) + 0.5f) / kRuns;
        start += cursors.bend[lane] * share * (1 - share);
      }
      const float middle = start + drift * ((Run - 1) / 2.0f) + (IsLight ? 0.5f : 0);
      const int whole = static_cast<int>(middle + kQuantum) - kQuantum;  // Rounds down.
      const auto place = [&](int step) {
        return run * Run + (step >> 1) + (-(step & 1) & cursors.stride[lane]);
      };
      outer_places[run][lane] = place(whole - 1);
      inner_places[run][lane] = place(whole);
      fractions[run][lane] = start - static_cast<float>(whole);
    }
  }

  std::array<Block, kLanes> taps;
  for (int lane = 0; lane < kLanes; ++lane) {
    const float drift = cursors.drift[lane];
    const float* samples = cursors.samples[lane];
    // Cubic Lagrange interpolation has 1/6 here. A fifth more offsets its droop at the top of the
    // spectrum, so that an impulse keeps its energy, but would add noise to a tap that moves.
    constexpr float kStillDrift = 0.002f;
    const Vector curvature =
        All((1 + 0.2f * std::max(0.0f, 1 - std::abs(drift) / kStillDrift)) / 6);
    const Vector ramp = hn::Iota(kTag, 0) * All(drift);
    const Vector step = All(kWidth * drift);
    HWY_UNROLL(4)
    for (int run = 0; run < kRuns; ++run) {
      const float* outer = samples + outer_places[run][lane];
      const float* inner = samples + inner_places[run][lane];
      Vector x = ramp + All(fractions[run][lane]);
      for (int t = 0; t < Run; t += kWidth, x = x + step) {
        const int frame = run * Run + t;
        const Vector a = GetOnce(outer + t);
        const Vector b = GetOnce(inner + t);
        const Vector c = GetOnce(outer + t + 1);
        if constexpr (IsLight) {
          const Vector slope = hn::MulAdd(x, hn::NegMulAdd(All(2), b, a + c), c - a);
          Put(hn::MulAdd(x * All(0.5f), slope, b), &taps[lane][frame]);
        } else {
          const Vector d = GetOnce(inner + t + 1);
          const Vector slope = c - b;
          const Vector bend = hn::MulAdd(x, hn::NegMulAdd(All(3), slope, d - a),
                                         hn::MulAdd(All(2), a, hn::NegMulAdd(All(3), b, d)));
          const Vector weight = hn::MulSub(x, curvature, curvature);
          Put(hn::MulAdd(x, hn::MulAdd(weight, bend, slope), b), &taps[lane][frame]);
        }
      }
    }
  }
  ToLanes(taps.data(), output);
}

template <bool IsLight>
HWY_INLINE void ReadLanes(const TapCursors& cursors, LaneBlock& output) {
  constexpr int kLongRun = 32;
  int fast = 0;
  for (const float drift : cursors.drift) fast += std::abs(drift) * kLongRun > 1.2f ? 1 : 0;
  for (const float bend : cursors.bend) fast += !IsLight && std::abs(bend) > 0.1f ? 1 : 0;
  if (fast == 0) {
    ReadInRuns<kLongRun, IsLight>(cursors, output);
  } else {
    ReadInRuns<kLanes, IsLight>(cursors, output);
  }
}

template <typename Work>
HWY_INLINE void EachFrame(int begin, int end, const Upcoming& upcoming, Work work) {
  HWY_UNROLL(1)
  for (int first = begin; first < end; first += Upcoming::kRunFrames) {
    HWY_UNROLL(8)
    for (int i = 0; i < Upcoming::kRunFrames; ++i) {
      upcoming.Fetch(first, i);
      work(first + i);
    }
  }
}

constexpr int kGroup = 4;  // Lanes whose gains fit in registers.
constexpr int kSlowStride = 16;

// Whether a group's gains can move in steps of kSlowStride frames, with noise at least 63 dB down.
HWY_INLINE bool ChangeSlowly(const LaneGains& from, const LaneGains& to, int first_lane,
                             int channels) {
  constexpr float kSlowChange = 0.02f;
  Vector worst = hn::Zero(kTag);
  for (int lane = first_lane; lane < first_lane + kGroup; ++lane) {
    Vector excess = hn::Zero(kTag);
    for (int channel = 0; channel < channels; channel += kWidth) {
      const Vector change = Get(&to[lane][channel]) - Get(&from[lane][channel]);
      const Vector allowed = Get(&to[lane][channel]) * All(kSlowChange);
      excess = hn::NegMulAdd(allowed, allowed, hn::MulAdd(change, change, excess));
    }
    worst = hn::Max(worst, hn::SumOfLanes(kTag, excess));
  }
  return hn::GetLane(worst) == 0;
}

// Adds a group of lanes to `Vectors` vectors of the bus, with gains that move every `Stride`
// frames.
template <int Vectors, int Stride>
HWY_INLINE void Mix(const LaneBlock& signal, const LaneGains& from, const LaneGains& to,
                    int first_lane, int channel, Bus& bus) {
  Vector gains[kGroup][Vectors];
  Vector steps[kGroup][Vectors];
  for (int i = 0; i < kGroup; ++i) {
    for (int v = 0; v < Vectors; ++v) {
      const Vector start = Get(&from[first_lane + i][channel + v * kWidth]);
      steps[i][v] =
          (Get(&to[first_lane + i][channel + v * kWidth]) - start) * All(1.0f * Stride / kQuantum);
      gains[i][v] = hn::MulAdd(steps[i][v], All(0.5f), start);
    }
  }
  for (int first = 0; first < kQuantum; first += Stride) {
    HWY_UNROLL(16)
    for (int t = 0; t < Stride; ++t) {
      Vector sums[Vectors];
      for (int v = 0; v < Vectors; ++v) sums[v] = Get(&bus[first + t][channel + v * kWidth]);
      for (int i = 0; i < kGroup; ++i) {
        const Vector x = All(signal[first + t][first_lane + i]);
        for (int v = 0; v < Vectors; ++v) sums[v] = hn::MulAdd(x, gains[i][v], sums[v]);
      }
      for (int v = 0; v < Vectors; ++v) Put(sums[v], &bus[first + t][channel + v * kWidth]);
    }
    for (int i = 0; i < kGroup; ++i) {
      for (int v = 0; v < Vectors; ++v) gains[i][v] = gains[i][v] + steps[i][v];
    }
  }
}

// Takes a step off the shares, and returns what they were.
HWY_INLINE Vector StepShares(GlidingShelves& shelves, int lane) {
  const Vector from = Get(&shelves.share[lane]);
  Put(hn::Max(from - Get(&shelves.share_step[lane]), hn::Zero(kTag)), &shelves.share[lane]);
  return from;
}

// Runs `count` frames through N sections in series, in the lanes from `lane` on.
template <int N>
HWY_INLINE void RunSections(const Section<Lanes>* sections, SectionState* state, int lane,
                            Lanes* frames, int count) {
  Vector s1[N];
  Vector s2[N];
  for (int i = 0; i < N; ++i) {
    s1[i] = Get(&state[i].s1[lane]);
    s2[i] = Get(&state[i].s2[lane]);
  }
  for (int t = 0; t < count; ++t) {
    Vector x = Get(&frames[t][lane]);
    for (int i = 0; i < N; ++i) {
      const Section<Lanes>& section = sections[i];
      const Vector drive = hn::NegMulAdd(Get(&section.a2[lane]), s2[i], x);
      x = hn::MulAdd(Get(&section.c2[lane]), s2[i], x);
      x = hn::MulAdd(Get(&section.c1[lane]), s1[i], x);
      s2[i] = s2[i] + s1[i];
      s1[i] = hn::MulAdd(Get(&section.keep[lane]), s1[i], drive);
    }
    Put(x, &frames[t][lane]);
  }
  for (int i = 0; i < N; ++i) {
    Put(s1[i], &state[i].s1[lane]);
    Put(s2[i], &state[i].s2[lane]);
  }
}

// Runs N of the shelves, from `first` on.
template <int N>
HWY_INLINE void GlideShelves(GlidingShelves& shelves, int first, Vector from, Vector to, int lane,
                             const Upcoming& upcoming, LaneBlock& signal) {
  constexpr int kStride = Upcoming::kRunFrames;  // Frames between updates of the coefficients.
  for (int t = 0; t < kQuantum; t += kStride) {
    const Vector share = hn::MulAdd(to - from, All((t + 0.5f * kStride) / kQuantum), from);
    const auto blend = [&](const Lanes& target, const Lanes& offset, Lanes& now) HWY_ATTR {
      Put(hn::MulAdd(share, Get(&offset[lane]), Get(&target[lane])), &now[lane]);
    };
    Section<Lanes> now[N];
    for (int i = 0; i < N; ++i) {
      const Section<Lanes>& target = shelves.target[first + i];
      const Section<Lanes>& offset = shelves.offset[first + i];
      blend(target.keep, offset.keep, now[i].keep);
      blend(target.a2, offset.a2, now[i].a2);
      blend(target.c1, offset.c1, now[i].c1);
      blend(target.c2, offset.c2, now[i].c2);
    }
    for (int i = 0; i < kStride && first == 0; ++i) upcoming.Fetch(t, i);
    RunSections<N>(now, &shelves.state[first], lane, &signal[t], kStride);
  }
}

// The Hadamard transform of four values that lie `stride` apart.
HWY_INLINE void Butterflies(Vector* values, std::ptrdiff_t stride) {
  const Vector sum01 = values[0] + values[stride];
  const Vector difference01 = values[0] - values[stride];
  const Vector sum23 = values[2 * stride] + values[3 * stride];
  const Vector difference23 = values[2 * stride] - values[3 * stride];
  values[0] = sum01 + sum23;
  values[stride] = difference01 + difference23;
  values[2 * stride] = sum01 - sum23;
  values[3 * stride] = difference01 - difference23;
}

// Gives `put` each line of the Hadamard transform of what `get` gives.
template <typename Getter, typename Putter>
HWY_INLINE void Hadamard(Getter get, Putter put) {
  Vector lines[kLineCount];
  HWY_UNROLL(4)
  for (int first = 0; first < kLineCount; first += 4) {
    for (int i = first; i < first + 4; ++i) lines[i] = get(i);
    Butterflies(&lines[first], 1);
  }
  HWY_UNROLL(4)
  for (int first = 0; first < 4; ++first) {
    Butterflies(&lines[first], 4);
    for (int i = first; i < kLineCount; i += 4) put(i, lines[i]);
  }
}

}  // namespace

void Upsample(const float* input, const float* taps, float* samples, float* midpoints) {
  // Taps that are a vector apart use the same loads for neighbouring sums.
  constexpr int kVectors = 8;
  constexpr int kShared = 6;
  for (std::ptrdiff_t t = 0; t < kQuantum; t += kVectors * kWidth) {
    Vector sums[kVectors];
    for (Vector& sum : sums) sum = hn::Zero(kTag);
    for (std::ptrdiff_t group = 0; group < kUpsamplerTaps; group += kShared * kWidth) {
      HWY_UNROLL(1)
      for (std::ptrdiff_t k = group; k < group + kWidth; ++k) {
        Vector weights[kShared];
        for (int j = 0; j < kShared; ++j) weights[j] = All(taps[k + j * kWidth]);
        HWY_UNROLL(16)
        for (int at = 0; at < kVectors + kShared - 1; ++at) {
          const Vector x = Get(input + t + k + at * kWidth);
          for (int j = 0; j < kShared; ++j) {
            if (at >= j && at - j < kVectors)
              sums[at - j] = hn::MulAdd(weights[j], x, sums[at - j]);
          }
        }
      }
    }
    for (int i = 0; i < kVectors; ++i) {
      const std::ptrdiff_t frame = t + i * kWidth;
      Put(Get(input + frame + kUpsamplerTaps / 2 - 1), samples + frame);
      Put(sums[i], midpoints + frame);
    }
  }
}

void ToLanes(const Block* blocks, LaneBlock& output) {
  const auto* from = reinterpret_cast<const float*>(blocks);
  auto* to = reinterpret_cast<float*>(output.data());
  for (std::ptrdiff_t t = 0; t < kQuantum; t += kLanes) {
    Transpose(from + t, kQuantum, to + t * kLanes, kLanes);
  }
}

void ReadTaps(const TapCursors& cursors, LaneBlock& output) { ReadLanes<false>(cursors, output); }

void ReadTapsLightly(const TapCursors& cursors, LaneBlock& output) {
  ReadLanes<true>(cursors, output);
}

void Equalize(GlidingShelves& shelves, const Upcoming& upcoming, LaneBlock& signal) {
  constexpr int kFirstPass = 4;  // Two passes keep the state in registers.
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const Vector from = StepShares(shelves, lane);
    const Vector to = Get(&shelves.share[lane]);
    GlideShelves<kFirstPass>(shelves, 0, from, to, lane, upcoming, signal);
    GlideShelves<kShelfCount - kFirstPass>(shelves, kFirstPass, from, to, lane, upcoming, signal);
  }
}

void EqualizeLightly(GlidingShelves& shelves, const Upcoming& upcoming, LaneBlock& signal) {
  constexpr int kStride = 32;  // Frames between updates of the coefficients.
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const Vector from = StepShares(shelves, lane);
    const Vector change = Get(&shelves.share[lane]) - from;
    constexpr int kLast = kLightShelfCount - 1;
    Vector s1[kLightShelfCount];
    for (int i = 0; i < kLightShelfCount; ++i) s1[i] = Get(&shelves.state[i].s1[lane]);
    Vector s2 = Get(&shelves.state[kLast].s2[lane]);
    for (int first = 0; first < kQuantum; first += kStride) {
      const Vector share = hn::MulAdd(change, All((first + 0.5f * kStride) / kQuantum), from);
      const auto blend = [&](int i, Lanes Section<Lanes>::* value) HWY_ATTR {
        return hn::MulAdd(share, Get(&(shelves.offset[i].*value)[lane]),
                          Get(&(shelves.target[i].*value)[lane]));
      };
      Vector keep[kLightShelfCount];
      Vector c1[kLightShelfCount];
      for (int i = 0; i < kLightShelfCount; ++i) {
        keep[i] = blend(i, &Section<Lanes>::keep);
        c1[i] = blend(i, &Section<Lanes>::c1);
      }
      // The last shelf is high enough for the direct form, whose state is its last two values.
      const Vector feedback1 = keep[kLast] + All(1);
      const Vector feedback2 = keep[kLast] + blend(kLast, &Section<Lanes>::a2);
      const Vector c2 = blend(kLast, &Section<Lanes>::c2) - c1[kLast];
      EachFrame(first, first + kStride, upcoming, [&](int t) HWY_ATTR {
        Vector x = Get(&signal[t][lane]);
        const Vector next = hn::MulAdd(feedback1, s1[kLast], hn::NegMulAdd(feedback2, s2, x));
        x = hn::MulAdd(c1[kLast], s1[kLast], hn::MulAdd(c2, s2, x));
        s2 = s1[kLast];
        s1[kLast] = next;
        for (int i = 0; i < kLast; ++i) {
          const Vector y = hn::MulAdd(c1[i], s1[i], x);
          s1[i] = hn::MulAdd(keep[i], s1[i], x);
          x = y;
        }
        Put(x, &signal[t][lane]);
      });
    }
    for (int i = 0; i < kLightShelfCount; ++i) Put(s1[i], &shelves.state[i].s1[lane]);
    Put(s2, &shelves.state[kLast].s2[lane]);
  }
}

void SplitBands(const BandSplitter& splitter, SplitterState& state, const float* input,
                const Upcoming& upcoming, BandBlocks& bands) {
  LaneBlock signal;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    Vector s1[kBandPassSections];
    Vector s2[kBandPassSections];
    Vector x[kBandPassSections + 1];
    for (int i = 0; i < kBandPassSections; ++i) {
      s1[i] = Get(&state.sections[i].s1[lane]);
      s2[i] = Get(&state.sections[i].s2[lane]);
      if (i > 0) x[i] = Get(&state.between[i - 1][lane]);
    }
    EachFrame(0, kQuantum, upcoming, [&](int t) HWY_ATTR {
      x[0] = Get(&splitter.gain[lane]) * All(input[t]);
      for (int i = kBandPassSections - 1; i >= 0; --i) {
        const Section<Lanes>& section = splitter.sections[i];
        const Vector next = hn::MulAdd(Get(&section.keep[lane]), s1[i],
                                       hn::NegMulAdd(Get(&section.a2[lane]), s2[i], x[i]));
        x[i + 1] = next + s1[i];
        s2[i] = s2[i] + s1[i];
        s1[i] = next;
      }
      Put(x[kBandPassSections], &signal[t][lane]);
    });
    for (int i = 0; i < kBandPassSections; ++i) {
      Put(s1[i], &state.sections[i].s1[lane]);
      Put(s2[i], &state.sections[i].s2[lane]);
      if (i > 0) Put(x[i], &state.between[i - 1][lane]);
    }
  }
  const auto* from = reinterpret_cast<const float*>(signal.data());
  auto* to = reinterpret_cast<float*>(bands.data());
  for (std::ptrdiff_t t = 0; t < kQuantum; t += kLanes) {
    Transpose(from + t * kLanes, kLanes, to + t, kQuantum);
  }
}

HWY_FLATTEN void EncodeHarmonics(const std::array<Direction, 3>& head, const LaneAims& aims,
                                 LaneGains& gains) {
  alignas(32) float channels[kBusChannels * kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const BusFrame frame = SphericalHarmonics(InHeadSpace(head, aims, lane), aims.gain[lane]);
    for (int c = 0; c < kBusChannels; ++c) channels[c * kLanes + lane] = frame[c];
  }
  for (std::ptrdiff_t c = 0; c < kBusChannels; c += kLanes) {
    Transpose(channels + c * kLanes, kLanes, reinterpret_cast<float*>(gains.data()) + c,
              kBusChannels);
  }
}

void Project(const std::array<Lanes, kBusChannels>& rows, LaneGains& gains) {
  constexpr int kVectors = kLanes / kWidth;
  Vector sums[kLanes][kVectors];
  for (auto& lane : sums) {
    for (Vector& sum : lane) sum = hn::Zero(kTag);
  }
  HWY_UNROLL(1)
  for (int c = 0; c < kBusChannels; ++c) {
    for (int v = 0; v < kVectors; ++v) {
      const Vector row = GetOnce(&rows[c][v * kWidth]);
      for (int lane = 0; lane < kLanes; ++lane) {
        sums[lane][v] = hn::MulAdd(All(gains[lane][c]), row, sums[lane][v]);
      }
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int v = 0; v < kVectors; ++v) Put(sums[lane][v], &gains[lane][v * kWidth]);
  }
}

void MixToBus(const LaneBlock& signal, LaneGains& from, const LaneGains& to, int channels,
              Bus& bus) {
  for (int lane = 0; lane < kLanes; lane += kGroup) {
    const bool is_slow = ChangeSlowly(from, to, lane, channels);
    for (int channel = 0; channel < channels; channel += kWidth) {
      if (!is_slow) {
        Mix<1, 1>(signal, from, to, lane, channel, bus);
      } else if (channels - channel <= kWidth) {
        Mix<1, kSlowStride>(signal, from, to, lane, channel, bus);
      } else {
        Mix<2, kSlowStride>(signal, from, to, lane, channel, bus);
        channel += kWidth;
      }
    }
  }
  for (int channel = 0; channel < channels; channel += kWidth) {
    for (int lane = 0; lane < kLanes; ++lane) Put(Get(&to[lane][channel]), &from[lane][channel]);
  }
}

void AddScaled(const float* input, float from, float to, Block& output) {
  const float step = (to - from) / kQuantum;
  const Vector first = hn::MulAdd(hn::Iota(kTag, 0), All(step), All(from));
  for (int t = 0; t < kQuantum; t += kWidth) {
    const Vector gain = hn::MulAdd(All(static_cast<float>(t)), All(step), first);
    Put(hn::MulAdd(gain, Get(input + t), Get(&output[t])), &output[t]);
  }
}

void SumAndSpread(std::span<const RampedBlock> inputs, std::span<const RampedBlock> outputs) {
  constexpr int kVectors = 8;
  for (std::ptrdiff_t t = 0; t < kQuantum; t += kVectors * kWidth) {
    const Vector progress = hn::Iota(kTag, static_cast<float>(t)) * All(1.0f / kQuantum);
    const auto each_vector = [&](const RampedBlock& ramp, auto use) HWY_ATTR {
      const Vector change = All(ramp.to - ramp.from);
      const Vector step = change * All(static_cast<float>(kWidth) / kQuantum);
      Vector gain = hn::MulAdd(progress, change, All(ramp.from));
      float* samples = ramp.block->data() + t;
      for (int i = 0; i < kVectors; ++i, gain = gain + step) use(i, gain, samples + i * kWidth);
    };
    Vector sums[kVectors];
    for (Vector& sum : sums) sum = hn::Zero(kTag);
    for (const RampedBlock& input : inputs) {
      each_vector(input, [&](int i, Vector gain, const float* at)
                             HWY_ATTR { sums[i] = hn::MulAdd(gain, Get(at), sums[i]); });
    }
    for (const RampedBlock& output : outputs) {
      each_vector(output, [&](int i, Vector gain, float* at)
                              HWY_ATTR { Put(hn::MulAdd(gain, sums[i], Get(at)), at); });
    }
  }
}

void MixLines(const LineMix& mix) {
  for (int t = 0; t < kQuantum; t += kWidth) {
    Hadamard([&](int i) HWY_ATTR { return Get(mix.lines[i] + t) * All(mix.gains[i]); },
             [&](int i, Vector mixed) HWY_ATTR { Put(mixed, mix.outputs[i] + t); });
  }
}

void RunNetwork(const std::array<float*, kLineCount>& lines, const Upcoming& upcoming,
                const NetworkGains& gains, const Block& input, LineBlocks& output) {
  for (int t = 0; t < kQuantum; t += kWidth) {
    const Vector x = Get(&input[t]);
    Hadamard([&](int i) HWY_ATTR { return Get(lines[i] + t) * All(gains.feedback[i]); },
             [&](int i, Vector mixed) HWY_ATTR {
               const Vector line = hn::MulAdd(x, All(gains.input[i]), mixed);
               if (i % 2 == 0) upcoming.Fetch(t, i / 2);
               Put(line, lines[i] + t);
               Put(hn::MulAdd(line, All(gains.output[i]), Get(&output[i][t])), &output[i][t]);
             });
  }
}

void FilterBus(const BusFrame* history, std::span<const BusFrame> left,
               std::span<const BusFrame> right, Bus& ears) {
  constexpr int kFrames = 4;  // Computed together, to share the loads of the filters.
  for (int t = 0; t < kQuantum; t += kFrames) {
    Vector sums[kFrames][2];
    for (auto& sum : sums) sum[0] = sum[1] = hn::Zero(kTag);
    for (int channel = 0; channel < kBusChannels; channel += kWidth) {
      for (std::size_t k = 0; k < left.size(); ++k) {
        const Vector to_left = Get(&left[k][channel]);
        const Vector to_right = Get(&right[k][channel]);
        for (int i = 0; i < kFrames; ++i) {
          const Vector x = Get(&history[k + t + i][channel]);
          sums[i][0] = hn::MulAdd(x, to_left, sums[i][0]);
          sums[i][1] = hn::MulAdd(x, to_right, sums[i][1]);
        }
      }
    }
    for (int i = 0; i < kFrames; ++i) {
      for (int ear = 0; ear < 2; ++ear) {
        ears[t + i][ear] = hn::GetLane(hn::SumOfLanes(kTag, sums[i][ear]));
      }
    }
  }
}

}  // namespace earshot::render::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace earshot::render {

HWY_EXPORT(Upsample);
HWY_EXPORT(ReadTaps);
HWY_EXPORT(ReadTapsLightly);
HWY_EXPORT(ToLanes);
HWY_EXPORT(Project);
HWY_EXPORT(Equalize);
HWY_EXPORT(EqualizeLightly);
HWY_EXPORT(EncodeHarmonics);
HWY_EXPORT(SplitBands);
HWY_EXPORT(MixToBus);
HWY_EXPORT(AddScaled);
HWY_EXPORT(SumAndSpread);
HWY_EXPORT(MixLines);
HWY_EXPORT(RunNetwork);
HWY_EXPORT(FilterBus);

// Highway examines the processor at the first call to any kernel.
void ChooseKernels() {
  Block block{};
  AddScaled(block.data(), 0, 0, block);
}

void Upsample(const float* input, const float* taps, float* samples, float* midpoints) {
  HWY_DYNAMIC_DISPATCH(Upsample)(input, taps, samples, midpoints);
}

void ReadTaps(const TapCursors& cursors, LaneBlock& output) {
  HWY_DYNAMIC_DISPATCH(ReadTaps)(cursors, output);
}

void ReadTapsLightly(const TapCursors& cursors, LaneBlock& output) {
  HWY_DYNAMIC_DISPATCH(ReadTapsLightly)(cursors, output);
}

void ToLanes(const Block* blocks, LaneBlock& output) {
  HWY_DYNAMIC_DISPATCH(ToLanes)(blocks, output);
}

void Equalize(GlidingShelves& shelves, const Upcoming& upcoming, LaneBlock& signal) {
  HWY_DYNAMIC_DISPATCH(Equalize)(shelves, upcoming, signal);
}

void EqualizeLightly(GlidingShelves& shelves, const Upcoming& upcoming, LaneBlock& signal) {
  HWY_DYNAMIC_DISPATCH(EqualizeLightly)(shelves, upcoming, signal);
}

void EncodeHarmonics(const std::array<Direction, 3>& head, const LaneAims& aims, LaneGains& gains) {
  HWY_DYNAMIC_DISPATCH(EncodeHarmonics)(head, aims, gains);
}

void SplitBands(const BandSplitter& splitter, SplitterState& state, const float* input,
                const Upcoming& upcoming, BandBlocks& bands) {
  HWY_DYNAMIC_DISPATCH(SplitBands)(splitter, state, input, upcoming, bands);
}

void MixToBus(const LaneBlock& signal, LaneGains& from, const LaneGains& to, int channels,
              Bus& bus) {
  HWY_DYNAMIC_DISPATCH(MixToBus)(signal, from, to, channels, bus);
}

void AddScaled(const float* input, float from, float to, Block& output) {
  HWY_DYNAMIC_DISPATCH(AddScaled)(input, from, to, output);
}

void SumAndSpread(std::span<const RampedBlock> inputs, std::span<const RampedBlock> outputs) {
  HWY_DYNAMIC_DISPATCH(SumAndSpread)(inputs, outputs);
}

void Project(const std::array<Lanes, kBusChannels>& rows, LaneGains& gains) {
  HWY_DYNAMIC_DISPATCH(Project)(rows, gains);
}

void MixLines(const LineMix& mix) { HWY_DYNAMIC_DISPATCH(MixLines)(mix); }

void RunNetwork(const std::array<float*, kLineCount>& lines, const Upcoming& upcoming,
                const NetworkGains& gains, const Block& input, LineBlocks& output) {
  HWY_DYNAMIC_DISPATCH(RunNetwork)(lines, upcoming, gains, input, output);
}

void FilterBus(const BusFrame* history, std::span<const BusFrame> left,
               std::span<const BusFrame> right, Bus& ears) {
  HWY_DYNAMIC_DISPATCH(FilterBus)(history, left, right, ears);
}

}  // namespace earshot::render
#endif
