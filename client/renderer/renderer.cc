#include "client/renderer/renderer.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/check_axes.h"
#include "base/check_range.h"
#include "base/flush_denormals.h"
#include "client/renderer/binaural_decoder.h"
#include "client/renderer/directions.h"
#include "client/renderer/hrtf.h"
#include "client/renderer/triple_buffer.h"
#include "client/renderer/voice.h"

namespace earshot {
namespace render {
namespace {

absl::Status Check(const RendererOptions& options) {
  constexpr double kMaxStoredFrames = 1 << 30;  // 8 GiB of delay lines.
  absl::Status status = CheckRange("sample_rate_hz", options.sample_rate_hz, 8'000, 192'000);
  status.Update(CheckRange("voice_count", options.voice_count, 1, 4'096));
  status.Update(CheckRange("max_delay_s", options.max_delay_s, 0, 60));
  status.Update(CheckAxes(options.space));
  if (!status.ok()) return status;
  return CheckRange("voice_count times max_delay_s",
                    static_cast<double>(options.max_delay_s) * options.voice_count, 0,
                    kMaxStoredFrames / options.sample_rate_hz);
}

class BusRenderer final : public Renderer {
 public:
  BusRenderer(const RendererOptions& options, std::optional<BinauralDecoder> decoder)
      : channel_count_(options.layout == OutputLayout::kMono ? 1 : 2),
        axes_(options.space),
        panner_(options.layout),
        reverb_(options.sample_rate_hz, panner_),
        planner_(options, reverb_),
        pace_(options.sample_rate_hz),
        taps_(options.voice_count * Voice::kMaxVoiceTaps),
        decoder_(std::move(decoder)) {
    voices_.reserve(options.voice_count);
    for (int i = 0; i < options.voice_count; ++i) {
      voices_.emplace_back(MaxDelayFrames(options), taps_, pace_);
    }
  }

  void SetPacket(const Packet& packet) override {
    planner_.Prepare(packet, plans_.back());
    plans_.Publish();
  }

  void SetHeadOrientation(const HeadOrientation& head) override {
    panner_.SetHead({axes_.ToDefault(head.forward), axes_.ToDefault(head.up)});
  }

  // Gathers the next quantum's input while it hands out the last one's output, so the result does
  // not depend on the block size.
  void Render(std::span<const VoiceInput> voices, std::span<float> output) override {
    const FlushDenormals flush;
    voices = voices.first(std::min(voices.size(), voices_.size()));
    for (std::size_t i = 0; i < voices.size(); ++i) voices_[i].Play(voices[i].source);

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
    return kQuantum + DelayLine::kLatencyFrames + (decoder_ ? decoder_->latency_frames() : 0);
  }

  [[nodiscard]] std::int64_t TailFrames(const Packet& packet) const override {
    return planner_.TailFrames(packet);
  }

 private:
  void ProcessQuantum() {
    const bool plan_is_new = plans_.Refresh();
    if (plan_is_new) plan_ = &plans_.front();
    pace_.Tick(plan_is_new);
    for (Voice& voice : voices_) voice.Process(plan_, plan_is_new, reverb_);
    bus_ = {};
    taps_.Process(panner_, pace_, bus_);
    reverb_.Process(panner_, bus_);
    if (decoder_) decoder_->Decode(bus_);
    filled_ = 0;
  }

  Bus bus_{};
  int filled_ = 0;  // Frames of the coming quantum that the voices have been given.
  int channel_count_;
  WorldAxes axes_;
  Panner panner_;
  Reverb reverb_;
  Planner planner_;
  TripleBuffer<Plan> plans_;
  const Plan* plan_ = nullptr;
  Pace pace_;
  TapBank taps_;
  std::vector<Voice> voices_;
  std::optional<BinauralDecoder> decoder_;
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
