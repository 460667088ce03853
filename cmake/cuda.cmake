# Turns on the CUDA language where nvcc 12 or later is installed, and says so in EARSHOT_HAS_CUDA.
option(EARSHOT_CUDA "Build the CUDA back end if nvcc is present" ON)
set(EARSHOT_HAS_CUDA OFF)

if(EARSHOT_CUDA)
  find_program(EARSHOT_NVCC nvcc HINTS ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(EARSHOT_CUDA AND EARSHOT_NVCC)
  execute_process(COMMAND ${EARSHOT_NVCC} --version OUTPUT_VARIABLE nvcc_banner)
  string(REGEX MATCH "release ([0-9.]+)" nvcc_release "${nvcc_banner}")
  set(nvcc_version "${CMAKE_MATCH_1}")
  if(nvcc_version VERSION_GREATER_EQUAL 12)
    # Machine code for Ampere, Ada and Hopper; the driver compiles the PTX for any other card.
    set(CMAKE_CUDA_ARCHITECTURES "75-virtual;80-real;90-real" CACHE STRING "GPUs to build for")
    set(CMAKE_CUDA_COMPILER ${EARSHOT_NVCC} CACHE FILEPATH "CUDA compiler")
    enable_language(CUDA)
    # CMake knows this flag only from 3.25.2, and Debian 12 has 3.25.1.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
    set(EARSHOT_HAS_CUDA ON)
  endif()
endif()
message(STATUS "CUDA back end: ${EARSHOT_HAS_CUDA}")
