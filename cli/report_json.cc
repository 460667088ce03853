#include <array>
#include <charconv>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/report.h"

// A match's worth of pairs is millions of numbers and no free text, so it is written directly.
namespace earshot {
namespace {

const char* KindName(PathKind kind) {
  constexpr std::array kNames = {"direct", "transmitted", "diffracted", "reflected"};
  return kNames.at(static_cast<std::size_t>(kind));
}

void AppendNumber(std::string* json, float value) {
  if (!std::isfinite(value)) {
    json->append("null");
    return;
  }
  std::array<char, 24> digits{};
  json->append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

void AppendArray(std::string* json, const char* before, std::span<const float> values) {
  json->append(before).push_back('[');
  for (const float& value : values) {
    if (&value != values.data()) json->push_back(',');
    AppendNumber(json, value);
  }
  json->push_back(']');
}

// Rounded to a thousandth of a decibel.
BandValues InDecibels(BandValues energy) {
  for (float& value : energy) value = std::round(1000 * Decibels(value)) / 1000;
  return energy;
}

void AppendPath(std::string* json, const Path& path) {
  absl::StrAppend(json, R"({"id":)", path.id, R"(,"kind":")", KindName(path.kind),
                  R"(","delay_s":)");
  AppendNumber(json, path.delay_s);
  AppendArray(json, R"(,"direction":)", path.direction);
  AppendArray(json, R"(,"gain_db":)", InDecibels(path.energy));
  json->push_back('}');
}

void AppendLate(std::string* json, const LateReverb* late) {
  if (late == nullptr) {
    json->append("null");
    return;
  }
  json->append(R"({"onset_s":)");
  AppendNumber(json, late->onset_s);
  AppendArray(json, R"(,"level_db":)", InDecibels(late->energy));
  AppendArray(json, R"(,"decay_s":)", late->decay_s);
  AppendArray(json, R"(,"direction":)", late->direction);
  json->push_back('}');
}

void AppendMetrics(std::string* json, const RoomMetrics* metrics) {
  if (metrics == nullptr) {
    json->append("null");
    return;
  }
  AppendArray(json, R"({"t20_s":)", metrics->t20_s);
  AppendArray(json, R"(,"t30_s":)", metrics->t30_s);
  AppendArray(json, R"(,"edt_s":)", metrics->edt_s);
  AppendArray(json, R"(,"c80_db":)", metrics->c80_db);
  json->push_back('}');
}

void AppendPair(std::string* json, const PairResult& pair) {
  absl::StrAppend(json, R"({"listener":)", pair.listener, R"(,"source":)", pair.source,
                  R"(,"audible":)", pair.audible() ? "true" : "false", R"(,"paths":[)");
  for (const Path& path : pair.paths) {
    if (&path != pair.paths.data()) json->push_back(',');
    AppendPath(json, path);
  }
  json->append(R"(],"late":)");
  AppendLate(json, pair.late);
  json->append(R"(,"metrics":)");
  AppendMetrics(json, pair.metrics);
  json->push_back('}');
}

}  // namespace

void WriteJson(std::span<const PairResult> pairs, std::ostream& out) {
  out << R"({"bands_hz":[)" << absl::StrJoin(kBandCentresHz, ",") << R"(],"pairs":[)";
  std::string line;
  for (const PairResult& pair : pairs) {
    line = &pair == pairs.data() ? "\n" : ",\n";
    AppendPair(&line, pair);
    out << line;
  }
  out << "\n]}\n";
}

}  // namespace earshot
