# The engine is built for AVX2 if the machine that builds it has that.
include(CheckCXXSourceRuns)
if(NOT DEFINED EARSHOT_AVX2 AND NOT CMAKE_CROSSCOMPILING)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx2\") ||
    !__builtin_cpu_supports(\"fma\") || !__builtin_cpu_supports(\"bmi2\"); }" EARSHOT_HAS_AVX2)
endif()
option(EARSHOT_AVX2 "Build the engine for processors with AVX2, FMA and BMI2" ${EARSHOT_HAS_AVX2})
if(EARSHOT_AVX2)
  set(EARSHOT_AVX2_OPTIONS -mavx2 -mfma -mbmi -mbmi2)
endif()
