pkg_check_modules(OPENAL REQUIRED IMPORTED_TARGET openal)
earshot_test(mixer_test
  SOURCES mixer_test.cc
  LIBRARIES earshot_mixer earshot_audio_measure PkgConfig::OPENAL)
