#include "cli/render_command.h"

#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <system_error>
#include <vector>

#include "cli/audio_file.h"
#include "cli/or_throw.h"
#include "cli/playback.h"
#include "cli/progress.h"
#include "cli/simulation.h"
#include "proto/packet_codec.h"

namespace earshot {
namespace {

void RefuseToOverwriteInputs(const RenderOptions& options) {
  const JobOptions& job = options.job;
  for (const std::string& input : {options.input_path, job.scene_path, job.sources_path,
                                   job.listeners_path, job.tracks_path, job.materials_path}) {
    std::error_code either_is_missing;
    if (std::filesystem::equivalent(input, options.output_path, either_is_missing)) {
      throw std::runtime_error(options.output_path + ": is also an input; choose another --output");
    }
  }
}

// The first listener's packets as a player gets them: every update's if the points move, and
// otherwise the last alone, which has had the longest to settle.
std::vector<Packet> ReceivePackets(const Job& job) {
  std::vector<Packet> received;
  std::string bytes;
  RunJob(job, [&](std::span<const Packet> packets) {
    if (job.options.tracks_path.empty()) received.clear();
    EncodePacket(packets.front(), &bytes);
    received.push_back(OrThrow(DecodePacket(bytes)));
  });
  return received;
}

}  // namespace

void Render(const RenderOptions& options) {
  RefuseToOverwriteInputs(options);
  OrThrow(CheckWritable(options.output_path));
  const Audio input = OrThrow(ReadMono(options.input_path));
  // Finds a sample rate that cannot be rendered before any time goes into tracing.
  OrThrow(Renderer::Create({input.sample_rate_hz, OutputLayout::kMono, 1}), options.input_path);
  const Job job = LoadJob(options.job);

  const std::vector<Packet> packets = ReceivePackets(job);
  std::vector<VoiceInput> voices(job.tracks.sources.size());
  for (SourceId id = 0; id < voices.size(); ++id) voices[id] = {id, input.samples};
  const Audio output =
      Play(packets, voices, input.sample_rate_hz, options.layout, job.options.space);
  OrThrow(WriteWav(options.output_path, output));

  const float peak = output.Peak();
  if (peak == 0) Warn("the output is silent");
  if (peak > 1) Warn("the output goes past full scale; turn it down before playing it");
  std::cout << "Wrote " << options.output_path << ": " << output.Describe() << "\n";
}

}  // namespace earshot
