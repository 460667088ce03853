#pragma once

#include <bit>
#include <cstdint>

#include "engine/stages/pair.h"

// Ranks each listener's sources by how loud they last were, in steps of 3 dB, and in order of
// source within a step. Only pairs that are traced with a past take part.
namespace earshot {

inline constexpr std::uint16_t kGrades = 256;

// One item for each pair.
struct GradeStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t item) const {
    const History& history = pairs.history(item);
    Prefetch(&history, &history.sampled);  // For the stages that follow.
    grades[item] = kGrades;
    if (history.plan != Plan::kTrace) return;
    const float loudness = history.heard * pairs.source(item).loudness;
    grades[item] = kGrades - 1 - (std::bit_cast<std::uint32_t>(loudness) >> 23 & 0xff);
  }

  PairBatch pairs;
  std::uint16_t* grades;  // The loudest are lowest.
};

// One item for each listener in the batch.
struct RankStage {
  EARSHOT_HOST_DEVICE void operator()(std::uint32_t listener) const {
    const std::uint32_t first = listener * source_count, end = first + source_count;
    std::uint16_t before[kGrades + 2] = {};
    for (std::uint32_t item = first; item < end; ++item) ++before[grades[item] + 1];
    for (std::uint32_t grade = 0; grade < kGrades; ++grade) before[grade + 1] += before[grade];
    for (std::uint32_t item = first; item < end; ++item) ranks[item] = before[grades[item]]++;
  }

  const std::uint16_t* grades;
  std::uint32_t source_count;
  std::uint16_t* ranks;
};

}  // namespace earshot
