#include <cstdio>
#include <cstdlib>

namespace {

// Runs before any of the engine's code, which would end in an illegal instruction.
[[gnu::constructor(101)]] void CheckProcessor() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    return;
  }
  (void)std::fputs(
      "earshot: this build needs a processor with AVX2, FMA and BMI2; for this one, build with "
      "-DEARSHOT_AVX2=OFF\n",
      stderr);
  std::_Exit(1);
}

}  // namespace
