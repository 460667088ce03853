find_package(OpenSSL REQUIRED COMPONENTS Crypto)

add_library(earshot_cable STATIC cable.cc)
target_link_libraries(earshot_cable PUBLIC earshot_server_fixture)

earshot_test(connection_test
  SOURCES access_test.cc codec_test.cc connection_test.cc hosted_world_test.cc world_state_test.cc
  LIBRARIES earshot_cable earshot_grpc OpenSSL::Crypto)
