#include "client/renderer/kernels.h"

#include <cstddef>
#include <cstring>

// The kernels keep vectors in arrays, which the scalable instruction sets do not allow.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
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

void Upsample(const float* input, std::span<const float> taps, float* output) {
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
      hn::StoreInterleaved2(Get(input + frame + last / 2), sums[i], kTag, output + 2 * frame);
    }
  }
}

void ReadTaps(const TapCursors& cursors, const TapCursors& upcoming, LaneBlock& output) {
  constexpr int kBits = TapCursors::kFractionBits;
  // Cubic Lagrange interpolation has 1/6 here. A fifth more offsets its droop at the top of the
  // spectrum, so that an impulse keeps its energy.
  constexpr float kCurvature = 1.2f / 6;

  // Copying four neighbours at once and transposing them is much faster than four gathers.
  alignas(32) float neighbours[kQuantum][kLanes * 4];
  for (std::ptrdiff_t lane = 0; lane < kLanes; ++lane) {
    const float* samples = cursors.samples[lane];
    const std::int64_t step = cursors.step[lane];
    std::int64_t position = cursors.start[lane];
    HWY_UNROLL(8)
    for (auto& frame : neighbours) {
      std::memcpy(&frame[lane * 4], samples + (position >> kBits), 4 * sizeof(float));
      position += step;
    }
  }

  const hn::RebindToSigned<Tag> integers;
  const auto fraction_mask = hn::Set(integers, (1 << kBits) - 1);
  for (std::ptrdiff_t lane = 0; lane < kLanes; lane += kWidth) {
    auto position = hn::LoadU(integers, &cursors.start[lane]);
    const auto step = hn::LoadU(integers, &cursors.step[lane]);
    for (int t = 0; t < kQuantum; ++t) {
      hwy::Prefetch(upcoming.samples[t % kLanes] + std::ptrdiff_t{2} * (t - t % kLanes));
      Vector a, b, c, d;
      hn::LoadInterleaved4(kTag, &neighbours[t][lane * 4], a, b, c, d);
      const Vector x = hn::ConvertTo(kTag, position & fraction_mask) * All(1.0f / (1 << kBits));
      const Vector slope = c - b;
      const Vector bend_b = slope - (b - a);
      const Vector bend_c = (d - c) - slope;
      const Vector bend = hn::MulAdd(x, bend_c - bend_b, hn::MulAdd(All(2), bend_b, bend_c));
      const Vector weight = hn::MulSub(x, All(kCurvature), All(kCurvature));
      Put(hn::MulAdd(x, hn::MulAdd(weight, bend, slope), b), &output[t][lane]);
      position = position + step;
    }
  }
}

void Equalize(GlidingShelves& shelves, const Lanes& from, const Lanes& to, LaneBlock& signal) {
  constexpr int kFirstPass = 4;  // Two passes keep the state in registers.
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const Vector begin = Get(&from[lane]);
    const Vector end = Get(&to[lane]);
    GlideShelves<kFirstPass>(shelves, 0, begin, end, lane, signal);
    GlideShelves<kShelfCount - kFirstPass>(shelves, kFirstPass, begin, end, lane, signal);
  }
}

void SplitBands(const BandSplitter& splitter, SplitterState& state, const Block& input,
                BandBlocks& bands) {
  LaneBlock signal;
  alignas(32) float runs[kQuantum / 4][kLanes * 4];  // Four frames of each band in turn.
  for (int lane = 0; lane < kLanes; lane += kWidth) {
    const Vector gain = Get(&splitter.gain[lane]);
    for (int t = 0; t < kQuantum; ++t) Put(gain * All(input[t]), &signal[t][lane]);
    RunSections<kBandPassSections>(splitter.sections.data(), state.data(), lane, signal.data(),
                                   kQuantum);
    for (int t = 0; t < kQuantum; t += 4) {
      hn::StoreInterleaved4(Get(&signal[t][lane]), Get(&signal[t + 1][lane]),
                            Get(&signal[t + 2][lane]), Get(&signal[t + 3][lane]), kTag,
                            &runs[t / 4][std::ptrdiff_t{4} * lane]);
    }
  }
  for (std::ptrdiff_t band = 0; band < kBandCount; ++band) {
    for (int t = 0; t < kQuantum; t += 4) {
      std::memcpy(&bands[band][t], &runs[t / 4][band * 4], 4 * sizeof(float));
    }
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
HWY_EXPORT(Equalize);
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

void Upsample(const float* input, std::span<const float> taps, float* output) {
  HWY_DYNAMIC_DISPATCH(Upsample)(input, taps, output);
}

void ReadTaps(const TapCursors& cursors, const TapCursors& upcoming, LaneBlock& output) {
  HWY_DYNAMIC_DISPATCH(ReadTaps)(cursors, upcoming, output);
}

void Equalize(GlidingShelves& shelves, const Lanes& from, const Lanes& to, LaneBlock& signal) {
  HWY_DYNAMIC_DISPATCH(Equalize)(shelves, from, to, signal);
}

void SplitBands(const BandSplitter& splitter, SplitterState& state, const Block& input,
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
