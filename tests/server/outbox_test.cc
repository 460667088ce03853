#include "server/outbox.h"

#include <gtest/gtest.h>

#include "earshot/v1/service.pb.h"
#include "proto/convert.h"
#include "proto/packet_codec.h"
#include "server/telemetry.h"

namespace earshot {
namespace {

EncodedPacket Fake(ListenerId listener, const char* bytes) {
  return {listener, std::make_shared<const std::string>(bytes)};
}

TEST(OutboxTest, ANewerPacketTakesTheOlderOnesPlaceInLine) {
  Outbox outbox;
  outbox.Add(Fake(1, "1a"));
  outbox.Add(Fake(2, "2a"));
  EXPECT_EQ(*outbox.TakePacket(), "1a");
  EXPECT_FALSE(outbox.Add(Fake(1, "1b")));
  EXPECT_TRUE(outbox.Add(Fake(2, "2b")));

  EXPECT_EQ(*outbox.TakePacket(), "2b");
  EXPECT_EQ(*outbox.TakePacket(), "1b");
  EXPECT_EQ(outbox.TakePacket(), nullptr);
}

TEST(OutboxTest, UnreadDatagramsAreJoinedUpToABound) {
  Outbox outbox;
  const auto add = [&](const std::string& datagram) {
    return outbox.Add({7, std::make_shared<const std::string>(EncodeDatagrams({7, {datagram}})),
                       PacketForm::kCompact});
  };
  EXPECT_FALSE(add("a"));
  EXPECT_FALSE(add("b"));
  v1::DriveWorldResponse response;
  ASSERT_TRUE(response.ParseFromString(*outbox.TakePacket()));
  EXPECT_EQ(FromProto(response.datagrams()).datagrams, (std::vector<std::string>{"a", "b"}));

  for (int i = 0; i < 1000; ++i) add(std::string(1000, 'x'));
  EXPECT_LT(outbox.TakePacket()->size(), 20'000);
}

TEST(OutboxTest, AListenerThatLeftIsNotSent) {
  Outbox outbox;
  outbox.Add(Fake(1, "1a"));
  outbox.Add(Fake(2, "2a"));
  outbox.Drop(1);
  EXPECT_EQ(*outbox.TakePacket(), "2a");
  EXPECT_EQ(outbox.TakePacket(), nullptr);
}

TEST(OutboxTest, UnreadReportsMergeIntoOneOfBoundedSize) {
  Outbox outbox;
  v1::EditReport report;
  report.add_refusals()->set_message("no");
  for (int i = 1; i <= 1000; ++i) {
    report.set_applied_requests(i);
    outbox.Add(report);
  }
  v1::DriveWorldResponse response;
  ASSERT_TRUE(response.ParseFromString(*outbox.TakeReport()));
  EXPECT_EQ(response.report().applied_requests(), 1000);
  EXPECT_EQ(response.report().refusals_size(), 256);
  EXPECT_EQ(response.report().omitted_refusals(), 744);
  EXPECT_EQ(outbox.TakeReport(), nullptr);
}

TEST(PrintableTest, KeepsAClientsTextOnOneShortLine) {
  EXPECT_EQ(Printable("a 'b'\n\x1b[2J{}%s\xff"), R"(a 'b'\x0a\x1b[2J{}%s\xff)");
  EXPECT_LT(Printable(std::string(100'000, '\n')).size(), 500);
}

}  // namespace
}  // namespace earshot
