add_library(earshot_connection STATIC connection.cc inbox.cc rpc.cc)
target_link_libraries(earshot_connection
  PUBLIC earshot_packet absl::status absl::statusor
  PRIVATE earshot_grpc)
