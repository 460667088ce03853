find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# earshot_test(NAME SOURCES ... LIBRARIES ...) builds a GoogleTest program and registers its cases.
function(earshot_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

add_library(earshot_audio_measure support/audio_measure.cc)
target_include_directories(earshot_audio_measure PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(earshot_audio_measure PRIVATE PkgConfig::KISSFFT)

if(EARSHOT_HAS_CUDA)
  add_library(earshot_hopper_check OBJECT support/hopper_check.cu)
  set_target_properties(earshot_hopper_check PROPERTIES CUDA_ARCHITECTURES 90-real)
  target_include_directories(earshot_hopper_check PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(earshot_hopper_check PRIVATE
    $<TARGET_PROPERTY:earshot_engine,COMPILE_OPTIONS>)
endif()

add_subdirectory(packet)
add_subdirectory(connection)
add_subdirectory(renderer)
add_subdirectory(mixer)
add_subdirectory(engine)
add_subdirectory(server)
add_subdirectory(scenarios)
add_subdirectory(cli)
add_subdirectory(c)
add_subdirectory(deploy)
