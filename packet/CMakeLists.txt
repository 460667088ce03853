add_library(earshot_packet INTERFACE)
target_include_directories(earshot_packet INTERFACE ${PROJECT_SOURCE_DIR})

find_package(ZLIB REQUIRED)
add_library(earshot_compact
  compact/auction.cc
  compact/change.cc
  compact/fold.cc
  compact/frame.cc
  compact/one_shot.cc
  compact/receiver.cc
  compact/roll.cc
  compact/sender.cc
  compact/sound.cc)
target_link_libraries(earshot_compact PUBLIC earshot_packet absl::statusor PRIVATE ZLIB::ZLIB)
target_compile_options(earshot_compact PRIVATE
  -fno-math-errno -fno-trapping-math -fno-semantic-interposition -Wno-psabi)
set_target_properties(earshot_compact PROPERTIES POSITION_INDEPENDENT_CODE ON)
