add_library(earshot_connection STATIC
  access.cc
  connection.cc
  hosted_world.cc
  inbox.cc
  query_desk.cc
  reconnecting_listener.cc
  rpc.cc
  world_claim.cc
  world_state.cc)
target_link_libraries(earshot_connection
  PUBLIC earshot_packet absl::status absl::statusor
  PRIVATE earshot_grpc)
