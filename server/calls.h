#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "earshot/v1/service.grpc.pb.h"
#include "proto/grpc_status.h"
#include "server/telemetry.h"

namespace earshot {

template <typename Message>
absl::Status Parse(grpc::ByteBuffer bytes, Message& message) {
  if (grpc::SerializationTraits<Message>::Deserialize(&bytes, &message).ok()) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the request is not a valid ", message.GetTypeName()));
}

template <typename Reactor>
void Conclude(Reactor* reactor, const absl::Status& status, Telemetry& telemetry) {
  reactor->Finish(ToGrpc(status.ok() ? status : telemetry.Refuse(status)));
}

double UnitOf(const auto& request) {
  return request.has_metres_per_unit() ? request.metres_per_unit() : 1;
}

std::optional<std::string> OwnerOf(const auto& request) {
  return request.owner().empty() ? std::nullopt : std::optional(request.owner());
}

}  // namespace earshot
