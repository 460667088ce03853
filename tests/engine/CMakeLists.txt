earshot_test(engine_test
  SOURCES
    backend_test.cc
    cache_test.cc
    change_test.cc
    decay_test.cc
    diffraction_test.cc
    direct_pass_test.cc
    directivity_test.cc
    fine_mesh.cc
    input_test.cc
    limits_test.cc
    materials_test.cc
    occluders_test.cc
    paths_test.cc
    physics_test.cc
    query_test.cc
    room.cc
    sealed_test.cc
    simplify_test.cc
    sources_test.cc
    space_test.cc
    steady_test.cc
    tilted.cc
    traversal_test.cc
    walls_test.cc
  LIBRARIES earshot_engine)
target_compile_options(engine_test PRIVATE -Wno-psabi)
