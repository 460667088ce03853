earshot_test(engine_test
  SOURCES
    backend_test.cc
    decay_test.cc
    input_test.cc
    paths_test.cc
    physics_test.cc
    room.cc
    sealed_test.cc
    steady_test.cc
    traversal_test.cc
  LIBRARIES earshot_engine)
target_compile_options(engine_test PRIVATE -Wno-psabi)
