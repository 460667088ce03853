find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_library(GRPC_REFLECTION_LIBRARY grpc++_reflection REQUIRED)

add_library(earshot_server STATIC
  address.cc
  background.cc
  compute.cc
  cpu_meter.cc
  encoders.cc
  hearing.cc
  lazy_calls.cc
  live_world.cc
  match.cc
  mesh_file.cc
  mesh_store.cc
  outbox.cc
  readers.cc
  server.cc
  service.cc
  telemetry.cc
  world_registry.cc)
target_link_libraries(earshot_server
  PUBLIC earshot_engine absl::statusor
  PRIVATE earshot_compact earshot_grpc earshot_health_proto ${GRPC_REFLECTION_LIBRARY}
          prometheus-cpp::pull spdlog::spdlog TBB::tbb)
