add_subdirectory(import)

find_package(CLI11 CONFIG REQUIRED)

add_executable(earshot
  job.cc
  local_simulation.cc
  main.cc
  progress.cc
  remote_simulation.cc
  report_json.cc
  report_table.cc
  serve_command.cc
  simulate_command.cc
  simulation.cc)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS EARSHOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(earshot PRIVATE
  earshot_connection earshot_engine earshot_import earshot_proto
  earshot_server absl::str_format CLI11::CLI11 TBB::tbb)
