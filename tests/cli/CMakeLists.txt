earshot_test(import_test
  SOURCES scene_file_test.cc tables_test.cc
  LIBRARIES earshot_import absl::strings)
