#include "server/cpu_meter.h"

#include <atomic>
#include <cstdint>
#include <ctime>
#include <optional>
#include <utility>

namespace earshot {
namespace {

std::atomic<std::int64_t> tracing_ns = 0;
thread_local std::optional<std::int64_t> entered_ns;

std::int64_t ThreadNanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

void CpuMeter::Enter() {
  if (!entered_ns) entered_ns = ThreadNanoseconds();
}

void CpuMeter::Leave() {
  if (entered_ns) tracing_ns += ThreadNanoseconds() - *std::exchange(entered_ns, std::nullopt);
}

CpuMeter::Serving::Serving() : was_tracing_(entered_ns.has_value()) { Leave(); }

CpuMeter::Serving::~Serving() {
  if (was_tracing_) Enter();
}

double CpuMeter::TracingSeconds() { return 1e-9 * static_cast<double>(tracing_ns); }

}  // namespace earshot
