find_package(assimp CONFIG REQUIRED)

add_library(earshot_import materials_file.cc obj_text.cc points_file.cc scene_file.cc table.cc
  text_file.cc)
target_link_libraries(earshot_import
  PUBLIC earshot_packet absl::statusor
  PRIVATE absl::flat_hash_map absl::strings assimp::assimp)
