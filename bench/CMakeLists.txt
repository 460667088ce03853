find_package(benchmark CONFIG REQUIRED)

add_executable(renderer_bench renderer_bench.cc)
target_link_libraries(renderer_bench PRIVATE earshot_renderer benchmark::benchmark)
