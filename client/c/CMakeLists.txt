include(GNUInstallDirs)

# The objects are apart from the shared libraries for the sake of tests that hold a server too:
# protobuf aborts a process that loads the same messages twice.
add_library(earshot_player_objects OBJECT common.cc mixer.cc player.cc)
target_include_directories(earshot_player_objects PUBLIC include)
target_link_libraries(earshot_player_objects
  PRIVATE earshot_compact earshot_mixer earshot_renderer absl::strings)

add_library(earshot_world_objects OBJECT edits.cc link.cc query.cc world.cc)
target_include_directories(earshot_world_objects PUBLIC include)
target_link_libraries(earshot_world_objects PRIVATE earshot_connection absl::strings)

add_library(earshot_player SHARED)
target_link_libraries(earshot_player PRIVATE earshot_player_objects)

add_library(earshot_world SHARED)
target_link_libraries(earshot_world PUBLIC earshot_player PRIVATE earshot_world_objects)
set_target_properties(earshot_world PROPERTIES OUTPUT_NAME earshot INSTALL_RPATH $ORIGIN)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
foreach(library earshot_player earshot_world)
  target_include_directories(${library} INTERFACE include)
  target_link_options(${library} PRIVATE
    LINKER:--version-script=${exports},--no-undefined,--as-needed,--gc-sections)
  set_target_properties(${library} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

install(TARGETS earshot_player earshot_world)
install(DIRECTORY include/earshot TYPE INCLUDE)
