# It compiles the library again, since it can afford every check, and needs its comparisons traced.
get_target_property(sources earshot_compact SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/packet/)
find_package(ZLIB REQUIRED)
add_executable(receiver_fuzz receiver_fuzz.cc ${sources})
target_link_libraries(receiver_fuzz PRIVATE earshot_packet absl::statusor ZLIB::ZLIB)
target_compile_options(receiver_fuzz PRIVATE
  -fsanitize=undefined -fno-sanitize-recover=all -fsanitize-coverage=trace-cmp -Wno-psabi)
target_link_options(receiver_fuzz PRIVATE -fsanitize=fuzzer)

add_library(earshot_server_fuzz OBJECT server_fuzz.cc)
target_link_libraries(earshot_server_fuzz PUBLIC earshot_compact earshot_grpc earshot_server)
foreach(target upload_fuzz world_fuzz)
  add_executable(${target})
  target_link_libraries(${target} PRIVATE earshot_server_fuzz)
  target_link_options(${target} PRIVATE
    -fsanitize=fuzzer LINKER:--defsym=LLVMFuzzerTestOneInput=${target})
endforeach()
