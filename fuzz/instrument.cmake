if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "EARSHOT_FUZZ needs libFuzzer: set CMAKE_CXX_COMPILER to clang++")
endif()

# Bad pointers are left to ASan. Tracing every comparison would make the engine many times slower.
set(instruments -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
  -fno-sanitize=null,alignment,vptr,pointer-overflow,object-size
  -fno-sanitize-coverage=trace-cmp,stack-depth -O1 -g1)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${instruments}>")
add_link_options("$<$<LINK_LANGUAGE:CXX>:-fsanitize=address,undefined>")
