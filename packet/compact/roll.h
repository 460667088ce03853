#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "packet/compact/entry.h"

namespace earshot::compact {

// A listener's audible sources: how each has changed, and when to name it so that a receiver knows
// the whole list. `room` is in bits, and loses what is used.
class Roll {
 public:
  enum class Scope : std::uint8_t {
    kLoudest,    // The straight paths of those that are watched, and all that is new.
    kStraights,  // Everyone's straight path.
    kAll,
  };

  // Brings the entries into line with the packet, and assesses those in `scope`.
  void Track(const Packet& packet, Scope scope, float elapsed_s);

  // Saves up for the roll call.
  void Earn(float elapsed_s, float rate, float burst);
  void Call();
  // True if there was something to say of the list.
  bool GiveNotices(int& room);
  static void Mention(Entry& entry, int& room);
  void Resend();

  [[nodiscard]] Entries entries() const { return entries_; }
  [[nodiscard]] std::uint32_t digest() const { return digest_; }
  [[nodiscard]] bool has_newcomer() const { return has_newcomer_; }

 private:
  // False if it is inaudible.
  bool Visit(const Packet& packet, const HeardSource& source, Scope scope, float elapsed_s,
             Entry& entry) const;
  void Rename(Tick tick);

  std::vector<std::unique_ptr<Entry>> entries_;  // In order of id.
  std::uint32_t digest_ = 0;
  bool has_newcomer_ = false;
  bool has_generations_ = false;  // Their names' lengths change with the tick.
  float since_update_s_ = 0;

  int last_notices_ = 0;  // As Entry::notices, for the end of the list.
  std::size_t next_notice_ = 0;
  std::size_t next_called_ = 0;
  float uncalled_s_ = 0;
  float call_bits_ = 0;

  // Kept for their memory.
  std::vector<const HeardSource*> listed_;
  std::vector<std::unique_ptr<Entry>> tracked_;
  std::unique_ptr<Entry> unused_;
};

}  // namespace earshot::compact
