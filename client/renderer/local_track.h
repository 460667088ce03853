#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "client/renderer/pace.h"
#include "packet/packet.h"
#include "packet/scene.h"

namespace earshot::render {

// Where the game has one voice's source, as the listener hears it. Positions are in metres, in the
// default Space. Only the constructor allocates.
class LocalTrack {
 public:
  LocalTrack();

  // Returns whether the source has leapt so far that it must be another sound.
  bool Set(const std::optional<Position>& source, const Position& listener);
  void SetListener(const Position& listener) { Set(source_, listener); }

  // Forgets where the source has been.
  void Restart() { count_ = 0; }

  // Once per quantum. Returns whether what follows has changed.
  bool Advance(double now_s, float speed_m_per_s);

  [[nodiscard]] bool is_known() const { return source_.has_value(); }
  // Whether either has moved far in one step since the last call.
  bool TakeLeap() { return std::exchange(has_leapt_, false); }
  [[nodiscard]] float distance_m() const { return distance_m_; }
  [[nodiscard]] const Direction& direction() const { return direction_; }
  // From where the source was when it made the sound that is arriving now. The Doppler shift of a
  // moving source differs by this from that of a moving listener.
  [[nodiscard]] double travelled_m() const { return travelled_m_; }
  [[nodiscard]] const Pace& pace() const { return pace_; }

 private:
  struct Stop {
    double time_s = 0;
    Position position{};
  };

  [[nodiscard]] const Stop& Past(unsigned back) const;
  [[nodiscard]] Position SourceAt(double time_s) const;

  std::optional<Position> source_;
  Position listener_{};
  double last_step_m_ = 0;
  bool has_changed_ = false;
  bool has_leapt_ = false;

  std::vector<Stop> past_;
  unsigned newest_ = 0;
  unsigned count_ = 0;
  Pace pace_ = Pace::OfGameFrames(0);
  double looked_s_ = 0;
  bool is_settled_ = true;

  float distance_m_ = 0;
  Direction direction_{};
  double travelled_m_ = 0;
};

}  // namespace earshot::render
