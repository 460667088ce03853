add_library(earshot_packet INTERFACE)
target_include_directories(earshot_packet INTERFACE ${PROJECT_SOURCE_DIR})
