earshot_test(packet_test
  SOURCES stream_test.cc values_test.cc ${PROJECT_SOURCE_DIR}/fuzz/receiver_fuzz.cc
  LIBRARIES earshot_compact absl::strings)
