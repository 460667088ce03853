add_library(earshot_packet INTERFACE)
target_include_directories(earshot_packet INTERFACE ${PROJECT_SOURCE_DIR})

find_package(ZLIB REQUIRED)
add_library(earshot_compact
  compact/change.cc
  compact/fold.cc
  compact/frame.cc
  compact/receiver.cc
  compact/sender.cc
  compact/sound.cc)
target_link_libraries(earshot_compact PUBLIC earshot_packet absl::statusor PRIVATE ZLIB::ZLIB)
target_compile_options(earshot_compact PRIVATE
  -fno-math-errno -fno-trapping-math -fno-semantic-interposition)
set_target_properties(earshot_compact PROPERTIES POSITION_INDEPENDENT_CODE ON)
