#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "packet/compact/receiver.h"
#include "packet/compact/sender.h"
#include "tests/packet/measure.h"

namespace earshot {

// Sends every listener's packets over a lossy link, and compares what arrives with what was traced.
class PacketTrial {
 public:
  PacketTrial(std::uint32_t bits_per_second, double loss)
      : bits_per_second_(bits_per_second), is_lost_(loss) {}

  void Play(std::span<const Packet> packets, double now_s, bool is_scored) {
    while (senders_.size() < packets.size()) senders_.emplace_back(senders_.size());
    receivers_.resize(packets.size());
    for (std::size_t i = 0; i < packets.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      const std::vector<std::string> datagrams =
          senders_[i].Send(packets[i], now_s, bits_per_second_);
      const std::chrono::duration<float, std::micro> time =
          std::chrono::steady_clock::now() - start;
      for (const std::string& bytes : datagrams) {
        if (is_scored) bytes_ += static_cast<double>(bytes.size());
        if (!is_lost_(random_)) receivers_[i].Receive(bytes, now_s).IgnoreError();
      }
      receivers_[i].Refresh(now_s);
      if (!is_scored) continue;
      (packets[i].pass == 0 ? update_us_ : pass_us_).push_back(time.count());
      Score(packets[i], receivers_[i].packet());
    }
  }

  void Print(double frame_s) {
    const auto frames = static_cast<double>(update_us_.size() + pass_us_.size());
    std::cout << absl::StrFormat(
        "Budget %d kbit/s, %.0f%% loss: %.1f kbit/s sent; %.1f sources audible, %.2f shed; "
        "median Send %.1f us for an update, %.1f us for a pass\n",
        bits_per_second_ / 1000, 100 * is_lost_.p(), 8e-3 * bytes_ / (frames * frame_s),
        audible_ / frames, shed_ / frames, Quantile(update_us_, 0.5), Quantile(pass_us_, 0.5));
    constexpr std::array kNames = {"level, dB", "decay time, %", "direction, degrees", "delay, ms",
                                   "C80, dB",   "paths carried", "others' level, dB"};
    for (std::size_t i = 0; i < errors_.size(); ++i) {
      std::cout << absl::StrFormat("  %-20s%8.2f%8.2f%8.2f\n", kNames[i], Quantile(errors_[i], 0.5),
                                   Quantile(errors_[i], 0.9), Quantile(errors_[i], 0.99));
    }
  }

 private:
  enum Figure { kLevel, kDecay, kDirection, kDelay, kClarity, kPaths, kOthers, kFigureCount };
  static constexpr std::size_t kLoudest = 16;

  static float Quantile(std::vector<float>& values, double share) {
    if (values.empty()) return 0;
    const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, at);
    return *at;
  }

  static double Total(const BandValues& energy) {
    return std::accumulate(energy.begin(), energy.end(), 0.0);
  }

  static double GainDb(const Packet& packet, const HeardSource& source) {
    double energy = 0;
    for (int band = 0; band < kBandCount; ++band) energy += EnergyOf(packet, source, band);
    return ToDb(energy);
  }

  void Note(Figure figure, double error) {
    errors_[figure].push_back(static_cast<float>(std::fabs(error)));
  }

  void Score(const Packet& truth, const Packet& got) {
    std::vector<std::pair<double, const HeardSource*>> ranked;
    ranked.reserve(truth.sources.size());
    for (const HeardSource& source : truth.sources) {
      ranked.emplace_back(source.level_db + GainDb(truth, source), &source);
    }
    std::ranges::sort(ranked, std::greater());
    for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
      const auto [db, source] = ranked[rank];
      const HeardSource* found = got.Find(source->id, source->generation);
      const HeardSource heard = found == nullptr ? HeardSource{} : *found;
      if (rank < kLoudest) {
        Score(truth, *source, got, heard);
      } else {
        Note(kOthers,
             std::max<double>(source->level_db + GainDb(got, heard), truth.noise_floor_db) - db);
      }
    }
    audible_ += static_cast<double>(truth.sources.size());
    shed_ += static_cast<double>(
        std::ranges::count(got.sources, SourceState::kShed, &HeardSource::state));
  }

  // Only what is over the noise floor counts. What is missing counts as being at the floor.
  void Score(const Packet& truth, const HeardSource& source, const Packet& got,
             const HeardSource& heard) {
    const double floor_db = truth.noise_floor_db - source.level_db;
    for (int band = 0; band < kBandCount; ++band) {
      const double db = ToDb(EnergyOf(truth, source, band));
      if (db >= floor_db) Note(kLevel, std::max(ToDb(EnergyOf(got, heard, band)), floor_db) - db);
      if (source.has_late && ToDb(source.late.energy[band]) >= floor_db) {
        Note(kDecay, 100 * (heard.late.decay_s[band] / source.late.decay_s[band] - 1));
      }
    }
    Note(kPaths, heard.path_count);

    const Path* first = nullptr;
    const Path* strongest = nullptr;
    for (const Path& path : truth.PathsOf(source)) {
      if (ToDb(std::ranges::max(path.energy)) < floor_db) continue;
      if (first == nullptr) first = &path;
      if (strongest == nullptr || Total(path.energy) > Total(strongest->energy)) strongest = &path;
    }
    if (strongest == nullptr) return;
    // Ids are shortened, so its match is the nearest path, with 1 ms as far off as 3 degrees.
    double degrees = 180;
    double ms = 1000;
    for (const Path& path : got.PathsOf(heard)) {
      const double its_degrees = DegreesBetween(path.direction, strongest->direction);
      const double its_ms = 1000 * std::fabs(path.delay_s - strongest->delay_s);
      if (its_degrees + 3 * its_ms >= degrees + 3 * ms) continue;
      degrees = its_degrees;
      ms = its_ms;
    }
    Note(kDirection, degrees);
    Note(kDelay, ms);
    if (!source.has_late) return;
    // At 1 kHz. Beyond 20 dB either way, the weaker part is not heard.
    const auto clarity = [&](const Packet& packet, const HeardSource& its_source) {
      return std::clamp(C80Db(packet, its_source, 4, first->delay_s), -20.0, 20.0);
    };
    Note(kClarity, clarity(got, heard) - clarity(truth, source));
  }

  std::uint32_t bits_per_second_;
  std::bernoulli_distribution is_lost_;
  std::mt19937 random_{1};
  std::vector<Sender> senders_;
  std::vector<Receiver> receivers_;
  double bytes_ = 0;
  double audible_ = 0;
  double shed_ = 0;
  std::vector<float> update_us_;
  std::vector<float> pass_us_;
  std::array<std::vector<float>, kFigureCount> errors_;
};

}  // namespace earshot
