#include "client/renderer/renderer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/check_axes.h"
#include "base/check_range.h"
#include "base/flush_denormals.h"
#include "client/renderer/arena.h"
#include "client/renderer/binaural_decoder.h"
#include "client/renderer/directions.h"
#include "client/renderer/hrtf.h"
#include "client/renderer/limiter.h"
#include "client/renderer/triple_buffer.h"
#include "client/renderer/voice.h"

namespace earshot {
namespace render {
namespace {

// A voice that was inaudible is unlikely to have become audible in a shorter outage.
constexpr double kShortOutageSeconds = 3;

absl::Status Check(const RendererOptions& options) {
  constexpr double kMaxStoredFrames = 1 << 30;  // 8 GiB of delay lines.
  absl::Status status = CheckRange("sample_rate_hz", options.sample_rate_hz, 8'000, 192'000);
  status.Update(CheckRange("voice_count", options.voice_count, 1, 4'096));
  status.Update(CheckRange("max_delay_s", options.max_delay_s, 0, 60));
  status.Update(CheckRange("layout", static_cast<int>(options.layout), 0,
                           static_cast<int>(OutputLayout::kAmbisonics)));
  if (options.layout == OutputLayout::kAmbisonics) {
    status.Update(CheckRange("ambisonic_order", options.ambisonic_order, 1, 3));
  }
  status.Update(
      CheckRange("ceiling", options.ceiling, 1e-6, std::numeric_limits<double>::infinity()));
  status.Update(CheckRange("metres_per_unit", options.space.metres_per_unit, 1e-4, 1e3));
  status.Update(CheckAxes(options.space));
  if (!status.ok()) return status;
  return CheckRange("voice_count times max_delay_s",
                    static_cast<double>(options.max_delay_s) * options.voice_count, 0,
                    kMaxStoredFrames / options.sample_rate_hz);
}

void ToSn3d(Bus& bus) {
  BusFrame scales;
  for (int channel = 0; channel < kBusChannels; ++channel) {
    const float order = std::floor(std::sqrt(static_cast<float>(channel)));
    scales[channel] = 1 / std::sqrt(2 * order + 1);
  }
  for (BusFrame& frame : bus) {
    for (int channel = 0; channel < kBusChannels; ++channel) frame[channel] *= scales[channel];
  }
}

class BusRenderer final : public Renderer {
 public:
  BusRenderer(const RendererOptions& options, std::optional<BinauralDecoder> decoder)
      : layout_(options.layout),
        panner_(options),
        channel_count_(decoder ? 2 : panner_.bus_channels()),
        reverb_(options.sample_rate_hz, panner_, arena_.memory()),
        planner_(options, reverb_),
        stage_{.memory = arena_.memory(),
               .clock = Clock(options.sample_rate_hz),
               .axes = WorldAxes(options.space),
               .max_delay_frames = MaxDelayFrames(options),
               .flat = planner_.FlatEqualizer(),
               .banks = {TapBank(arena_.memory(), options.voice_count * TapSet::kMaxTaps, false),
                         TapBank(arena_.memory(), options.voice_count * TapSet::kMaxTaps, true,
                                 decoder ? std::optional(decoder->main_mixes()) : std::nullopt)},
               .reverb = &reverb_,
               .plan = &no_plan_},
        voices_(arena_.memory()),
        decoder_(std::move(decoder)),
        centre_(arena_.memory(), kQuantum + decoder_frames()),
        limiter_(options.ceiling, channel_count_, options.sample_rate_hz) {
    voices_.reserve(options.voice_count);
    for (int i = 0; i < options.voice_count; ++i) voices_.emplace_back(stage_);
  }

  void SetPacket(const Packet& packet) override {
    Plan& plan = plans_.back();
    planner_.Prepare(packet, *last_plan_, plan);
    last_plan_ = &plan;
    plans_.Publish();
  }

  void SetHeadOrientation(const HeadOrientation& head) override {
    panner_.SetHead({stage_.axes.ToDefault(head.forward), stage_.axes.ToDefault(head.up)});
  }

  void SetListenerPosition(const Position& position) override {
    stage_.listener = stage_.axes.Place(position).value_or(stage_.listener);
  }

  // Gathers the next quantum's input while it hands out the last one's output, so the result does
  // not depend on the block size.
  void Render(std::span<const VoiceInput> voices, std::span<float> output) override {
    const FlushDenormals flush;
    voices = voices.first(std::min(voices.size(), voices_.size()));
    for (std::size_t i = 0; i < voices.size(); ++i) voices_[i].Play(voices[i]);
    for (std::size_t i = voices.size(); i < voices_.size(); ++i) voices_[i].Rest();

    const std::size_t frames = output.size() / channel_count_;
    auto out = output.begin();
    for (std::size_t done = 0; done < frames;) {
      const std::size_t count = std::min<std::size_t>(frames - done, kQuantum - filled_);
      for (std::size_t i = 0; i < voices.size(); ++i) {
        const std::span<const float> samples = voices[i].samples;
        if (done >= samples.size()) continue;
        voices_[i].Feed(samples.subspan(done, std::min(count, samples.size() - done)), filled_);
      }
      for (std::size_t t = 0; t < count; ++t, ++filled_) {
        for (int channel = 0; channel < channel_count_; ++channel) *out++ = bus_[filled_][channel];
      }
      done += count;
      if (filled_ == kQuantum) ProcessQuantum();
    }
    std::fill(out, output.end(), 0.0f);
  }

  [[nodiscard]] int channel_count() const override { return channel_count_; }

  [[nodiscard]] int latency_frames() const override {
    return kQuantum + DelayLine::kLatencyFrames + Limiter::kLatencyFrames + decoder_frames();
  }

  [[nodiscard]] std::int64_t TailFrames(const Packet& packet) const override {
    return planner_.TailFrames(packet);
  }

 private:
  [[nodiscard]] int decoder_frames() const { return decoder_ ? decoder_->latency_frames() : 0; }

  // Returns whether the voices have anything new to follow.
  bool RefreshPlan() {
    const bool is_new = plans_.Refresh();
    if (is_new) {
      stage_.plan = &plans_.front();
      stage_.has_packet = true;
    }
    if (!stage_.plan->header.is_stale) fresh_s_ = stage_.clock.now_s();
    const bool is_long = stage_.clock.now_s() - fresh_s_ > kShortOutageSeconds;
    return std::exchange(stage_.outage_is_long, is_long) != is_long || is_new;
  }

  void ProcessQuantum() {
    stage_.clock.Tick();
    const bool plan_is_new = RefreshPlan();
    for (std::size_t i = 0; i < voices_.size(); ++i) {
      Upcoming upcoming;
      if (i + 2 < voices_.size() && voices_[i].is_awake()) {
        upcoming.Add(&voices_[i + 2]);
        voices_[i + 1].List(upcoming);
      }
      voices_[i].Process(plan_is_new, upcoming);
    }
    bus_ = {};
    Block centre{};
    stage_.banks.full.Process(panner_, bus_, centre);
    stage_.banks.light.Process(panner_, bus_, centre);
    std::ranges::copy(centre, centre_.Next());
    centre_.Commit();
    reverb_.Process(panner_, bus_);
    if (decoder_) decoder_->Decode(bus_);
    if (layout_ == OutputLayout::kAmbisonics) ToSn3d(bus_);
    panner_.AddCentre(centre_.Read(kQuantum + decoder_frames()), bus_);
    limiter_.Process(bus_);
    filled_ = 0;
  }

  Bus bus_{};
  int filled_ = 0;  // Frames of the coming quantum that the voices have been given.
  Arena arena_;
  OutputLayout layout_;
  Panner panner_;
  int channel_count_;
  Reverb reverb_;
  Planner planner_;
  TripleBuffer<Plan> plans_;
  const Plan no_plan_ = {.header = {.is_stale = true}};
  const Plan* last_plan_ = &no_plan_;  // The control thread's. It is never the buffer's back.
  double fresh_s_ = 0;                 // When the plan was last not stale.
  Stage stage_;
  std::pmr::vector<Voice> voices_;
  std::optional<BinauralDecoder> decoder_;
  Ring centre_;  // Sound with no direction, which goes round the decoder.
  Limiter limiter_;
};

}  // namespace
}  // namespace render

absl::StatusOr<std::unique_ptr<Renderer>> Renderer::Create(const RendererOptions& options) {
  if (absl::Status status = render::Check(options); !status.ok()) return status;
  render::ChooseKernels();
  const FlushDenormals flush;
  std::optional<render::BinauralDecoder> decoder;
  if (options.layout == OutputLayout::kBinaural) {
    const absl::StatusOr<render::Hrtf> hrtf = render::LoadHrtf(options.sofa_path);
    if (!hrtf.ok()) return hrtf.status();
    decoder.emplace(*hrtf, options.sample_rate_hz);
  }
  return std::make_unique<render::BusRenderer>(options, std::move(decoder));
}

}  // namespace earshot
