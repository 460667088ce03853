add_subdirectory(import)
