#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "packet/compact/bits.h"
#include "packet/compact/sound.h"
#include "packet/packet.h"

// What surrounds the acoustic values in a datagram: its checksum, its header and sources' names.
namespace earshot::compact {

inline constexpr int kVersion = 1;
inline constexpr int kChecksumBytes = 4;
inline constexpr std::size_t kMaxListed = 4096;

struct Header {
  std::uint32_t stream = 0;
  std::uint64_t sequence = 0;  // From 1. Shared by the datagrams of one call to Send.
  ListenerId listener = 0;
  std::uint64_t update = 0;
  std::uint32_t pass = 0;
  Tick tick = 0;
  // Of all the audible sources, so that a receiver can tell when it knows just those.
  std::uint32_t digest = 0;
};

// Adds one source to a digest, which starts at 0. The order does not matter.
std::uint32_t AddToDigest(std::uint32_t digest, SourceId id, Tick generation);

enum class Content : std::uint8_t { kName, kShedName, kStraight, kWhole };

struct Name {
  SourceId id = 0;
  Tick generation = 0;
  Content content = Content::kName;
  // No audible source has an id between that of the record before, if any, and this one.
  bool follows = false;
};

struct Record {
  Name name;
  std::optional<Path> straight;
  Body body;
};

struct Datagram {
  bool is_one_shot = false;  // Then it has one whole record, a tick and a speed of sound.
  Header header;
  std::optional<Ambience> ambience;
  std::vector<Record> records;  // In order of id.
  bool is_last = false;         // No audible source has a higher id than the last record.
};

absl::StatusOr<Datagram> Parse(std::string_view bytes);

// Puts the checksum after `payload`.
std::string Seal(std::string_view payload);

// The whole record's straight path and body come next.
void WriteOneShotHeader(const Packet& packet, const HeardSource& source, BitWriter& out);

// Writes one datagram of a stream: Start, the ambience if there is one, each name and its content,
// then Finish.
class DatagramWriter {
 public:
  // What a datagram takes besides its ambience and records.
  static int OverheadBits(const Header& header);
  // What `name` takes after `previous`, which is null for the first.
  static int NameBits(const Name& name, const Name* previous, Tick tick);

  void Start(const Header& header, bool has_ambience);
  [[nodiscard]] bool Fits(const Name& name, int content_bits) const;
  void Add(const Name& name);
  std::string Finish(bool is_last);

  BitWriter& bits() { return bits_; }

 private:
  BitWriter bits_;
  Tick tick_ = 0;
  std::optional<Name> previous_;
};

}  // namespace earshot::compact
