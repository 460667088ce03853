add_executable(pool_match pool_match.cc)
target_link_libraries(pool_match PRIVATE earshot_audio_measure earshot_world absl::str_format)
