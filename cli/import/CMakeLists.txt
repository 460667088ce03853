find_package(assimp CONFIG REQUIRED)

add_library(earshot_import far_vertices.cc materials_file.cc obj_text.cc origin.cc
  ply_check.cc points_file.cc scene_file.cc table.cc text_file.cc)
target_link_libraries(earshot_import
  PUBLIC earshot_packet absl::statusor
  PRIVATE absl::hash absl::strings assimp::assimp)
