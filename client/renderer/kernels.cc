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
#include "hwy/cache_control.h"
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

// Each run of `Run` frames takes its four values from the same places relative to the frame, so
// they are plain loads. Towards a run's ends the cubic is used a little off its middle.
template <int Run>
HWY_INLINE void ReadTap(const TapCursor& cursor, Block& output) {
  // Cubic Lagrange interpolation has 1/6 here. A fifth more offsets its droop at the top of the
  // spectrum, so that an impulse keeps its energy, but would add noise to a tap that moves.
  constexpr float kStill = 0.002f;
  const float still = std::max(0.0f, 1 - std::abs(cursor.drift) / kStill);
  const Vector curvature = All((1 + 0.2f * still) / 6);
  const Vector ramp = hn::Iota(kTag, 0) * All(cursor.drift);
  const Vector step = All(kWidth * cursor.drift);
  for (int first = 0; first < kQuantum; first += Run) {
    const float start = cursor.start + cursor.drift * first;
    // The offset makes the conversion round down.
    const int whole =
        static_cast<int>(start + cursor.drift * ((Run - 1) / 2.0f) + kQuantum) - kQuantum;
    const float* outer = cursor.phases[(whole - 1) & 1] + (first + ((whole - 1) >> 1));
    const float* inner = cursor.phases[whole & 1] + (first + (whole >> 1));
    Vector x = ramp + All(start - static_cast<float>(whole));
    for (int t = 0; t < Run; t += kWidth, x = x + step) {
      const Vector a = Get(outer + t);
      const Vector b = Get(inner + t);
      const Vector c = Get(outer + t + 1);
      const Vector d = Get(inner + t + 1);
      const Vector slope = c - b;
      const Vector bend = hn::MulAdd(x, hn::NegMulAdd(All(3), slope, d - a),
                                     hn::MulAdd(All(2), a, hn::NegMulAdd(All(3), b, d)));
      const Vector weight = hn::MulSub(x, curvature, curvature);
      Put(hn::MulAdd(x, hn::MulAdd(weight, bend, slope), b), &output[first + t]);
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
                             LaneBlock& signal) {
  constexpr int kStride = 8;  // Frames between updates of the coefficients.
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
    RunSections<N>(now, &shelves.state[first], lane, &signal[t], kStride);
  }
}

template <int Span>
HWY_INLINE void Butterflies(Vector (&lines)[kLineCount]) {
  for (int i = 0; i < kLineCount; ++i) {
    if ((i & Span) != 0) continue;
    const Vector sum = lines[i] + lines[i | Span];
    lines[i | Span] = lines[i] - lines[i | Span];
    lines[i] = sum;
  }
}

}  // namespace

void Upsample(const float* input, std::span<const float> taps, float* samples, float* midpoints) {
  constexpr int kVectors = 4;
  const std::size_t last = taps.size() - 1;
  for (std::ptrdiff_t t = 0; t < kQuantum; t += kVectors * kWidth) {
    Vector sums[kVectors];
    for (Vector& sum : sums) sum = hn::Zero(kTag);
    for (std::size_t k = 0; k <= last / 2; ++k) {
      for (int i = 0; i < kVectors; ++i) {
        const float* at = input + t + i * kWidth;
        sums[i] = hn::MulAdd(All(taps[k]), Get(at + k) + Get(at + last - k), sums[i]);
      }
    }
    for (int i = 0; i < kVectors; ++i) {
      const std::ptrdiff_t frame = t + i * kWidth;
      Put(Get(input + frame + last / 2), samples + frame);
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

void ReadTaps(const TapCursors& cursors, const TapCursors& upcoming, LaneBlock& output) {
  constexpr int kLongRun = 32;
  constexpr int kCacheLine = 16;
  std::array<Block, kLanes> taps;
  for (int lane = 0; lane < kLanes; ++lane) {
    for (const float* phase : upcoming[lane].phases) {
      for (int t = 0; t <= kQuantum; t += kCacheLine) hwy::Prefetch(phase + t);
    }
    if (std::abs(cursors[lane].drift) * kLongRun <= 1) {
      ReadTap<kLongRun>(cursors[lane], taps[lane]);
    } else {
      ReadTap<kLanes>(cursors[lane], taps[lane]);
    }
  }
  HWY_NAMESPACE::ToLanes(taps.data(), output);
}

void Equalize(GlidingShelves& shelves, LaneBlock& signal) {
  constexpr int kFirstPass = 4;  // Two passes keep the state in registers.
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const Vector from = StepShares(shelves, lane);
    const Vector to = Get(&shelves.share[lane]);
    GlideShelves<kFirstPass>(shelves, 0, from, to, lane, signal);
    GlideShelves<kShelfCount - kFirstPass>(shelves, kFirstPass, from, to, lane, signal);
  }
}

void EqualizeLightly(GlidingShelves& shelves, LaneBlock& signal) {
  constexpr int kStride = 32;  // Frames between updates of the coefficients.
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const Vector from = StepShares(shelves, lane);
    const Vector change = Get(&shelves.share[lane]) - from;
    Vector state[kLightShelfCount];
    for (int i = 0; i < kLightShelfCount; ++i) state[i] = Get(&shelves.state[i].s1[lane]);
    for (int first = 0; first < kQuantum; first += kStride) {
      const Vector share = hn::MulAdd(change, All((first + 0.5f * kStride) / kQuantum), from);
      Vector keep[kLightShelfCount];
      Vector c1[kLightShelfCount];
      for (int i = 0; i < kLightShelfCount; ++i) {
        const Section<Lanes>& target = shelves.target[i];
        const Section<Lanes>& offset = shelves.offset[i];
        keep[i] = hn::MulAdd(share, Get(&offset.keep[lane]), Get(&target.keep[lane]));
        c1[i] = hn::MulAdd(share, Get(&offset.c1[lane]), Get(&target.c1[lane]));
      }
      for (int t = first; t < first + kStride; ++t) {
        Vector x = Get(&signal[t][lane]);
        for (int i = 0; i < kLightShelfCount; ++i) {
          const Vector y = hn::MulAdd(c1[i], state[i], x);
          state[i] = hn::MulAdd(keep[i], state[i], x);
          x = y;
        }
        Put(x, &signal[t][lane]);
      }
    }
    for (int i = 0; i < kLightShelfCount; ++i) Put(state[i], &shelves.state[i].s1[lane]);
  }
}

void SplitBands(const BandSplitter& splitter, SplitterState& state, const float* input,
                BandBlocks& bands) {
  LaneBlock signal;
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    Vector s1[kBandPassSections];
    Vector s2[kBandPassSections];
    for (int i = 0; i < kBandPassSections; ++i) {
      s1[i] = Get(&state[i].s1[lane]);
      s2[i] = Get(&state[i].s2[lane]);
    }
    for (int t = 0; t < kQuantum; ++t) {
      Vector x = Get(&splitter.gain[lane]) * All(input[t]);
      for (int i = 0; i < kBandPassSections; ++i) {
        const Section<Lanes>& section = splitter.sections[i];
        const Vector next = hn::MulAdd(Get(&section.keep[lane]), s1[i],
                                       hn::NegMulAdd(Get(&section.a2[lane]), s2[i], x));
        x = next + s1[i];
        s2[i] = s2[i] + s1[i];
        s1[i] = next;
      }
      Put(x, &signal[t][lane]);
    }
    for (int i = 0; i < kBandPassSections; ++i) {
      Put(s1[i], &state[i].s1[lane]);
      Put(s2[i], &state[i].s2[lane]);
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

void MixToBus(const LaneBlock& signal, const LaneGains& from, const LaneGains& to, int channels,
              Bus& bus) {
  constexpr int kGroup = 4;  // Lanes whose gains and steps fit in registers.
  for (int channel = 0; channel < channels; channel += kWidth) {
    for (int first = 0; first < kLanes; first += kGroup) {
      Vector gains[kGroup];
      Vector steps[kGroup];
      for (int i = 0; i < kGroup; ++i) {
        gains[i] = Get(&from[first + i][channel]);
        steps[i] = (Get(&to[first + i][channel]) - gains[i]) * All(1.0f / kQuantum);
      }
      for (int t = 0; t < kQuantum; ++t) {
        Vector sum = Get(&bus[t][channel]);
        for (int i = 0; i < kGroup; ++i) {
          sum = hn::MulAdd(All(signal[t][first + i]), gains[i], sum);
          gains[i] = gains[i] + steps[i];
        }
        Put(sum, &bus[t][channel]);
      }
    }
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

void MixLines(const LineMix& mix, const Block& input) {
  for (int t = 0; t < kQuantum; t += kWidth) {
    Vector lines[kLineCount];
    for (int i = 0; i < kLineCount; ++i) lines[i] = Get(mix.lines[i] + t) * All(mix.gains[i]);
    Butterflies<1>(lines);
    Butterflies<2>(lines);
    Butterflies<4>(lines);
    Butterflies<8>(lines);
    const Vector x = Get(&input[t]);
    for (int i = 0; i < kLineCount; ++i) {
      Put(hn::MulAdd(x, All(mix.input_gains[i]), lines[i]), mix.outputs[i] + t);
    }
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
HWY_EXPORT(ToLanes);
HWY_EXPORT(Equalize);
HWY_EXPORT(EqualizeLightly);
HWY_EXPORT(EncodeHarmonics);
HWY_EXPORT(SplitBands);
HWY_EXPORT(MixToBus);
HWY_EXPORT(AddScaled);
HWY_EXPORT(SumAndSpread);
HWY_EXPORT(MixLines);
HWY_EXPORT(FilterBus);

// Highway examines the processor at the first call to any kernel.
void ChooseKernels() {
  Block block{};
  AddScaled(block.data(), 0, 0, block);
}

void Upsample(const float* input, std::span<const float> taps, float* samples, float* midpoints) {
  HWY_DYNAMIC_DISPATCH(Upsample)(input, taps, samples, midpoints);
}

void ReadTaps(const TapCursors& cursors, const TapCursors& upcoming, LaneBlock& output) {
  HWY_DYNAMIC_DISPATCH(ReadTaps)(cursors, upcoming, output);
}

void ToLanes(const Block* blocks, LaneBlock& output) {
  HWY_DYNAMIC_DISPATCH(ToLanes)(blocks, output);
}

void Equalize(GlidingShelves& shelves, LaneBlock& signal) {
  HWY_DYNAMIC_DISPATCH(Equalize)(shelves, signal);
}

void EqualizeLightly(GlidingShelves& shelves, LaneBlock& signal) {
  HWY_DYNAMIC_DISPATCH(EqualizeLightly)(shelves, signal);
}

void EncodeHarmonics(const std::array<Direction, 3>& head, const LaneAims& aims, LaneGains& gains) {
  HWY_DYNAMIC_DISPATCH(EncodeHarmonics)(head, aims, gains);
}

void SplitBands(const BandSplitter& splitter, SplitterState& state, const float* input,
                BandBlocks& bands) {
  HWY_DYNAMIC_DISPATCH(SplitBands)(splitter, state, input, bands);
}

void MixToBus(const LaneBlock& signal, const LaneGains& from, const LaneGains& to, int channels,
              Bus& bus) {
  HWY_DYNAMIC_DISPATCH(MixToBus)(signal, from, to, channels, bus);
}

void AddScaled(const float* input, float from, float to, Block& output) {
  HWY_DYNAMIC_DISPATCH(AddScaled)(input, from, to, output);
}

void SumAndSpread(std::span<const RampedBlock> inputs, std::span<const RampedBlock> outputs) {
  HWY_DYNAMIC_DISPATCH(SumAndSpread)(inputs, outputs);
}

void MixLines(const LineMix& mix, const Block& input) {
  HWY_DYNAMIC_DISPATCH(MixLines)(mix, input);
}

void FilterBus(const BusFrame* history, std::span<const BusFrame> left,
               std::span<const BusFrame> right, Bus& ears) {
  HWY_DYNAMIC_DISPATCH(FilterBus)(history, left, right, ears);
}

}  // namespace earshot::render
#endif
