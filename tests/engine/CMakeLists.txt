earshot_test(engine_test
  SOURCES
    backend_test.cc
    decay_test.cc
    directivity_test.cc
    fine_mesh.cc
    input_test.cc
    limits_test.cc
    materials_test.cc
    paths_test.cc
    physics_test.cc
    room.cc
    sealed_test.cc
    simplify_test.cc
    steady_test.cc
    traversal_test.cc
  LIBRARIES earshot_engine)
target_compile_options(engine_test PRIVATE -Wno-psabi)
