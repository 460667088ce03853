if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "EARSHOT_FUZZ needs libFuzzer: set CMAKE_CXX_COMPILER to clang++")
endif()

# It compiles the library again, so that no other program is linked with the instrumented code.
get_target_property(sources earshot_compact SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/packet/)
find_package(ZLIB REQUIRED)
add_executable(receiver_fuzz receiver_fuzz.cc ${sources})
target_link_libraries(receiver_fuzz PRIVATE earshot_packet absl::statusor ZLIB::ZLIB)
set(sanitizers -fsanitize=fuzzer,address,undefined,float-cast-overflow)
target_compile_options(receiver_fuzz PRIVATE ${sanitizers} -fno-sanitize-recover=all -O1 -g1 -Wno-psabi)
target_link_options(receiver_fuzz PRIVATE ${sanitizers})
