find_package(hwy CONFIG REQUIRED)
find_package(Threads REQUIRED)

earshot_test(renderer_test
  SOURCES
    audio_measure_test.cc
    layout_test.cc
    motion_test.cc
    paths_test.cc
    real_time_test.cc
    reverb_test.cc
    safety_test.cc
    voice_test.cc
  LIBRARIES earshot_renderer earshot_audio_measure hwy::hwy Threads::Threads ${CMAKE_DL_LIBS})
