#include <algorithm>
#include <string>

#include "absl/strings/str_format.h"
#include "cli/report.h"

namespace earshot {
namespace {

// The size shows at a glance a file that is in the wrong units.
std::string Describe(const MeshData& mesh) {
  if (mesh.vertices_m.empty()) return "no surfaces";
  const auto extent = [&](int axis) {
    const auto [low, high] =
        std::ranges::minmax(mesh.vertices_m, {}, [&](const auto& vertex) { return vertex[axis]; });
    return high[axis] - low[axis];
  };
  return absl::StrFormat("%d triangles, %.1f x %.1f x %.1f m", mesh.triangles.size(), extent(0),
                         extent(1), extent(2));
}

std::string Cell(double value, int decimals) {
  return std::isfinite(value) ? absl::StrFormat("%10.*f", decimals, value)
                              : absl::StrFormat("%10s", "-");
}

std::string Hearing(const PairResult& pair) {
  if (!pair.audible()) return " inaudible";
  float direct = 0;
  float early = 0;
  for (const Path& path : pair.paths) {
    (path.kind == PathKind::kDirect ? direct : early) += path.energy[kBand1kHz];
  }
  const float late = pair.late != nullptr ? pair.late->energy[kBand1kHz] : 0;
  const float arrival_s = !pair.paths.empty()    ? pair.paths.front().delay_s
                          : pair.late != nullptr ? pair.late->onset_s
                                                 : NAN;
  return Cell(1000 * arrival_s, 1) + Cell(Decibels(direct + early + late), 1) +
         Cell(Decibels(direct), 1) + Cell(Decibels(early), 1) + Cell(Decibels(late), 1) +
         Cell(pair.metrics->t30_s[kBand1kHz], 2) + Cell(pair.metrics->c80_db[kBand1kHz], 1);
}

}  // namespace

void WriteTable(const Job& job, std::span<const PairResult> pairs, std::ostream& out) {
  out << job.options.scene_path << ": " << Describe(job.mesh) << "\n"
      << "At 1 kHz, in dB relative to the source at 1 m. Use --json for every band and path.\n\n"
      << "listener  source  distance   arrival     total    direct     early      late       T30"
         "       C80\n"
      << "                         m        ms        dB        dB        dB        dB         s"
         "        dB\n";
  for (const PairResult& pair : pairs) {
    const Position& from = job.tracks.sources[pair.source].back();
    const Position& to = job.tracks.listeners[pair.listener].back();
    out << absl::StrFormat("%8d%8d", pair.listener, pair.source)
        << Cell(std::hypot(from[0] - to[0], from[1] - to[1], from[2] - to[2]), 2) << Hearing(pair)
        << "\n";
  }
}

}  // namespace earshot
