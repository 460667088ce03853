find_package(benchmark CONFIG REQUIRED)

add_executable(renderer_bench renderer_bench.cc)
target_link_libraries(renderer_bench PRIVATE earshot_renderer benchmark::benchmark)

add_executable(match_bench match_bench.cc)
target_link_libraries(match_bench PRIVATE
  earshot_connection earshot_import earshot_proto absl::cleanup absl::str_format)
