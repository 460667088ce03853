#include "packet/compact/frame.h"

#include <zlib.h>

#include <algorithm>
#include <limits>

#include "packet/compact/sender.h"

namespace earshot::compact {
namespace {

constexpr int kVersionBits = 7;
constexpr int kDigestBits = 24;
constexpr int kClosingBits = 2;

std::uint32_t Checksum(std::string_view payload) {
  return static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(payload.data()), payload.size()));
}

std::uint32_t ReadWide32(BitReader& in) {
  const std::uint64_t value = in.GetWide();
  in.Require(value <= std::numeric_limits<std::uint32_t>::max());
  return static_cast<std::uint32_t>(value);
}

// As itself or as its age, whichever is less.
void WriteGeneration(Tick generation, Tick tick, BitWriter& out) {
  const Tick age = tick - generation;
  out.PutFlag(age < generation);
  out.PutWide(std::min(age, generation));
}

Tick ReadGeneration(Tick tick, BitReader& in) {
  return in.GetFlag() ? tick - ReadWide32(in) : ReadWide32(in);
}

std::uint64_t Skipped(const Name& name, const Name* previous) {
  return previous == nullptr ? name.id : name.id - previous->id - 1;
}

bool ChangesGeneration(const Name& name, const Name* previous) {
  return name.generation != (previous == nullptr ? 0 : previous->generation);
}

void ReadContent(Record& record, BitReader& in) {
  if (record.name.content >= Content::kStraight) record.straight = ReadStraight(in);
  if (record.name.content == Content::kWhole) record.body = ReadBody(in);
}

void ReadOneShot(Datagram& datagram, BitReader& in) {
  datagram.header.tick = ReadWide32(in);
  datagram.ambience = {.speed_m_per_s = ReadSpeed(in)};
  Record& record = datagram.records.emplace_back();
  record.name.id = in.GetWide();
  record.name.generation = ReadGeneration(datagram.header.tick, in);
  record.name.content = Content::kWhole;
  ReadContent(record, in);
}

void ReadStream(Datagram& datagram, BitReader& in) {
  Header& header = datagram.header;
  header.stream = static_cast<std::uint32_t>(in.Get(32));
  header.digest = in.GetInt(kDigestBits);
  header.sequence = in.GetWide();
  in.Require(header.sequence > 0);
  header.listener = in.GetWide();
  header.update = in.GetWide();
  header.pass = ReadWide32(in);
  header.tick = ReadWide32(in);
  if (in.GetFlag()) datagram.ambience = ReadAmbience(in);
  for (Name name; in.GetFlag();) {
    const SourceId previous = name.id;
    name.id += in.GetWide();
    if (!datagram.records.empty()) in.Require(++name.id > previous);
    if (in.GetFlag()) name.generation = ReadGeneration(header.tick, in);
    name.follows = in.GetFlag();
    name.content = static_cast<Content>(in.Get(2));
    ReadContent(datagram.records.emplace_back(Record{name}), in);
  }
  datagram.is_last = in.GetFlag();
}

}  // namespace

std::uint32_t AddToDigest(std::uint32_t digest, SourceId id, Tick generation) {
  constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
  const auto stir = [](std::uint64_t value) { return (value ^ (value >> 32)) * kGolden; };
  const std::uint64_t hash = stir(stir(stir(id + kGolden) + generation));
  return static_cast<std::uint32_t>(LowBits(digest + (hash >> (64 - kDigestBits)), kDigestBits));
}

absl::StatusOr<Datagram> Parse(std::string_view bytes) {
  if (bytes.size() <= kChecksumBytes || bytes.size() > kMaxDatagramBytes) {
    return absl::InvalidArgumentError("a datagram has 5 to 1200 bytes, not " +
                                      std::to_string(bytes.size()));
  }
  const std::string_view payload = bytes.substr(0, bytes.size() - kChecksumBytes);
  if (BitReader(bytes.substr(payload.size())).Get(32) != Checksum(payload)) {
    return absl::InvalidArgumentError("the datagram is damaged: its checksum is wrong");
  }
  BitReader in(payload);
  const int version = in.GetInt(kVersionBits);
  if (version > kVersion) {
    return absl::UnimplementedError("the datagram is of version " + std::to_string(version) +
                                    ", and this library reads version " + std::to_string(kVersion));
  }
  in.Require(version == kVersion);
  Datagram datagram = {.is_one_shot = in.GetFlag()};
  if (datagram.is_one_shot) {
    ReadOneShot(datagram, in);
  } else {
    ReadStream(datagram, in);
  }
  in.Require(in.left() < 8 && in.Get(in.left()) == 0);
  if (!in.ok()) return absl::InvalidArgumentError("the datagram is malformed");
  return datagram;
}

std::string Seal(std::string_view payload) {
  std::string bytes;
  bytes.reserve(payload.size() + kChecksumBytes);
  bytes = payload;
  const std::uint32_t checksum = Checksum(payload);
  for (int i = 0; i < kChecksumBytes; ++i) bytes += static_cast<char>(checksum >> (8 * i));
  return bytes;
}

void WriteOneShotHeader(const Packet& packet, const HeardSource& source, BitWriter& out) {
  out.Put(kVersion, kVersionBits);
  out.PutFlag(true);
  out.PutWide(packet.tick);
  WriteSpeed(packet.speed_m_per_s, out);
  out.PutWide(source.id);
  WriteGeneration(source.generation, packet.tick, out);
}

int DatagramWriter::OverheadBits(const Header& header) {
  return kVersionBits + 1 + 32 + kDigestBits + WideBits(header.sequence) +
         WideBits(header.listener) + WideBits(header.update) + WideBits(header.pass) +
         WideBits(header.tick) + 1 + kClosingBits + 7 + 8 * kChecksumBytes;
}

int DatagramWriter::NameBits(const Name& name, const Name* previous, Tick tick) {
  const int generation_bits = ChangesGeneration(name, previous)
                                  ? 1 + WideBits(std::min(name.generation, tick - name.generation))
                                  : 0;
  return 5 + WideBits(Skipped(name, previous)) + generation_bits;
}

void DatagramWriter::Start(const Header& header, bool has_ambience) {
  tick_ = header.tick;
  previous_.reset();
  bits_.Truncate(0);
  bits_.Put(kVersion, kVersionBits);
  bits_.PutFlag(false);
  bits_.Put(header.stream, 32);
  bits_.Put(header.digest, kDigestBits);
  bits_.PutWide(header.sequence);
  bits_.PutWide(header.listener);
  bits_.PutWide(header.update);
  bits_.PutWide(header.pass);
  bits_.PutWide(header.tick);
  bits_.PutFlag(has_ambience);
}

bool DatagramWriter::Fits(const Name& name, int content_bits) const {
  return bits_.size() + NameBits(name, previous_ ? &*previous_ : nullptr, tick_) + content_bits +
             kClosingBits <=
         8 * (static_cast<int>(kMaxDatagramBytes) - kChecksumBytes);
}

void DatagramWriter::Add(const Name& name) {
  const Name* previous = previous_ ? &*previous_ : nullptr;
  bits_.PutFlag(true);
  bits_.PutWide(Skipped(name, previous));
  bits_.PutFlag(ChangesGeneration(name, previous));
  if (ChangesGeneration(name, previous)) WriteGeneration(name.generation, tick_, bits_);
  bits_.Put((name.follows ? 1 : 0) + 2 * static_cast<int>(name.content), 3);
  previous_ = name;
}

std::string DatagramWriter::Finish(bool is_last) {
  bits_.PutFlag(false);
  bits_.PutFlag(is_last);
  return Seal(bits_.Bytes());
}

}  // namespace earshot::compact
