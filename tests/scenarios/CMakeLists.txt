earshot_test(scenario_test
  SOURCES client_test.cc impulse_test.cc
  LIBRARIES earshot_audio_measure earshot_compact earshot_renderer earshot_server_fixture)
