add_executable(example_game_server game_server.c)
target_link_libraries(example_game_server PRIVATE earshot_world)

add_executable(example_player player.c)
target_link_libraries(example_player PRIVATE earshot_player)

# Strict C99, which is all that the headers may ask for.
set_target_properties(example_game_server example_player PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
add_compile_definitions(_POSIX_C_SOURCE=200809L)
