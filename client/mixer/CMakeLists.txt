add_library(earshot_mixer efx.cc i3dl2.cc image_sources.cc shelves.cc)
target_link_libraries(earshot_mixer PUBLIC earshot_packet)
set_target_properties(earshot_mixer PROPERTIES POSITION_INDEPENDENT_CODE ON)
