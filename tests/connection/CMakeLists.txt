earshot_test(connection_test
  SOURCES codec_test.cc connection_test.cc
  LIBRARIES earshot_server_fixture)
