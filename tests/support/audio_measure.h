#pragma once

#include <cstddef>
#include <span>
#include <vector>

// Measurements of rendered audio. They share no code with the renderer.
namespace earshot::audio {

double Decibels(double energy_ratio);

// One channel of interleaved frames.
std::vector<float> Channel(std::span<const float> frames, int channel, int channel_count);

// The sum of squares: 1 for a unit impulse.
double Energy(std::span<const float> signal);

// The part of Energy that lies between two frequencies.
double EnergyBetween(std::span<const float> signal, int sample_rate_hz, double low_hz,
                     double high_hz);

// An impulse response's mean energy gain over an octave: 1 in every band for a unit impulse.
double BandEnergy(std::span<const float> response, int sample_rate_hz, double centre_hz);

// An impulse response's energy gain at one frequency.
double EnergyAt(std::span<const float> response, int sample_rate_hz, double frequency_hz);

// Through an octave filter with no phase shift and the magnitude of a fourth-order Butterworth.
std::vector<float> OctaveBand(std::span<const float> signal, int sample_rate_hz, double centre_hz);

// ISO 3382: the time to fall by 60 dB, from a line fitted to the Schroeder curve between -5 and
// -35 dB. NaN if the curve has no such stretch.
double T30(std::span<const float> response, int sample_rate_hz);

// ISO 3382: the energy up to 80 ms after frame `arrival` over that which follows, in decibels.
double C80(std::span<const float> response, int sample_rate_hz, std::size_t arrival);

// The normalised cross-correlation of two equally long signals, with `b` read `lag` frames later.
double Correlation(std::span<const float> a, std::span<const float> b, int lag = 0);

}  // namespace earshot::audio
