find_package(benchmark CONFIG REQUIRED)
find_package(embree CONFIG REQUIRED)

add_executable(renderer_bench renderer_bench.cc)
target_link_libraries(renderer_bench PRIVATE earshot_renderer benchmark::benchmark)

find_package(CLI11 CONFIG REQUIRED)
add_executable(engine_bench engine_bench.cc)
target_link_libraries(engine_bench PRIVATE
  earshot_bench_level earshot_engine absl::str_format CLI11::CLI11)

add_executable(mesh_bench mesh_bench.cc ../tests/engine/fine_mesh.cc)
target_link_libraries(mesh_bench PRIVATE
  earshot_bench_level earshot_connection earshot_server absl::str_format)

add_executable(diffraction_bench diffraction_bench.cc walking_grid.cc)
target_link_libraries(diffraction_bench PRIVATE
  earshot_bench_level earshot_engine absl::str_format CLI11::CLI11 embree)

add_executable(client_bench client_bench.cc)
target_link_libraries(client_bench PRIVATE
  earshot_bench_level earshot_player_objects earshot_server earshot_world_objects absl::str_format)

add_executable(packet_bench packet_bench.cc)
target_link_libraries(packet_bench PRIVATE
  earshot_bench_level earshot_compact earshot_engine absl::str_format CLI11::CLI11)
