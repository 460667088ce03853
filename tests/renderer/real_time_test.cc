#include <dlfcn.h>
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "tests/renderer/rig.h"

// A watched thread ends its process, with a code that says why, as soon as it uses the heap, takes
// a lock or makes any system call, which every wait must.
namespace {

enum Verdict { kClean = 10, kUsedHeap, kLocked, kCalledSystem, kCannotWatch };

thread_local bool is_watched = false;

void End(Verdict verdict) { syscall(SYS_exit_group, verdict); }

void Forbid(Verdict verdict) {
  if (is_watched) End(verdict);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-*)
#define EARSHOT_WATCH_LOCK(name, Lock, ...)                     \
  extern "C" int name(Lock* lock) __VA_ARGS__ {                 \
    Forbid(kLocked);                                            \
    static std::atomic<void*> real = nullptr;                   \
    if (real == nullptr) real = dlsym(RTLD_NEXT, #name);        \
    return reinterpret_cast<int (*)(Lock*)>(real.load())(lock); \
  }
EARSHOT_WATCH_LOCK(pthread_mutex_lock, pthread_mutex_t, noexcept)
EARSHOT_WATCH_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t, noexcept)
EARSHOT_WATCH_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t, noexcept)
EARSHOT_WATCH_LOCK(pthread_spin_lock, pthread_spinlock_t, noexcept)
EARSHOT_WATCH_LOCK(sem_wait, sem_t, noexcept(false))

#ifdef __SANITIZE_ADDRESS__
// The sanitizer owns the heap, and calls these.
extern "C" void __sanitizer_malloc_hook(const volatile void*, std::size_t) { Forbid(kUsedHeap); }
extern "C" void __sanitizer_free_hook(const volatile void*) { Forbid(kUsedHeap); }
#else
#define EARSHOT_WATCH_HEAP(Result, name, real, parameters, arguments) \
  extern "C" Result real parameters;                                  \
  extern "C" Result name parameters noexcept {                        \
    Forbid(kUsedHeap);                                                \
    return real arguments;                                            \
  }
EARSHOT_WATCH_HEAP(void*, malloc, __libc_malloc, (size_t size), (size))
EARSHOT_WATCH_HEAP(void*, calloc, __libc_calloc, (size_t count, size_t size), (count, size))
EARSHOT_WATCH_HEAP(void*, realloc, __libc_realloc, (void* old, size_t size), (old, size))
EARSHOT_WATCH_HEAP(void*, aligned_alloc, __libc_memalign, (size_t unit, size_t size), (unit, size))
EARSHOT_WATCH_HEAP(void, free, __libc_free, (void* memory), (memory))
#endif
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-*)

namespace earshot {
namespace {

using testing::ExitedWithCode;

// Never returns.
void Watch(const std::function<void()>& work) {
  std::array<sock_filter, 4> rules = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
  }};
  const sock_fprog filter = {rules.size(), rules.data()};
  std::signal(SIGSYS, [](int) { End(kCalledSystem); });  // NOLINT(bugprone-signal-handler)
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    End(kCannotWatch);
  }
  is_watched = true;
  work();
  End(kClean);
}

bool UsedHeap(int status) {
#ifdef __SANITIZE_ADDRESS__
  if (ExitedWithCode(kCalledSystem)(status)) return true;  // It may map memory before its hook.
#endif
  return ExitedWithCode(kUsedHeap)(status);
}

TEST(RealTimeDeathTest, TheWatchCatchesEachKindOfViolation) {
  static void* volatile kept = nullptr;
  std::mutex mutex;
  std::shared_mutex shared;
  EXPECT_EXIT(Watch([] {}), ExitedWithCode(kClean), "");
  EXPECT_EXIT(Watch([] { kept = std::malloc(1); }), UsedHeap, "");
  EXPECT_EXIT(Watch([] { kept = new int; }), UsedHeap, "");
  EXPECT_EXIT(Watch([] { kept = new (std::align_val_t{64}) char; }), UsedHeap, "");
  void* const block = std::malloc(1);
  EXPECT_EXIT(Watch([&] {
                kept = block;
                std::free(kept);
              }),
              UsedHeap, "");
  std::free(block);
  EXPECT_EXIT(Watch([&] { mutex.lock(); }), ExitedWithCode(kLocked), "");
  EXPECT_EXIT(Watch([&] { shared.lock_shared(); }), ExitedWithCode(kLocked), "");
  EXPECT_EXIT(Watch([] { std::this_thread::sleep_for(std::chrono::nanoseconds(1)); }),
              ExitedWithCode(kCalledSystem), "");
  EXPECT_EQ(kept, nullptr);
}

// Plays with every kind of input while another thread pours packets in.
void PlayWatched(OutputLayout layout) {
  constexpr int kVoices = 4;
  constexpr int kLongestBlock = 600;
  Rig rig({.sample_rate_hz = 8'000, .layout = layout, .voice_count = kVoices, .max_delay_s = 0.2f});
  std::atomic<int> sent = 0;
  std::thread([&] {
    std::mt19937 generator(9);
    for (;; ++sent) {
      Packet packet = RandomPacket(generator);
      packet.sources[0].late.direction = {std::cos(1.0f * sent), 0, std::sin(1.0f * sent)};
      rig->SetPacket(packet);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }).detach();

  const Signal noise = Noise(kLongestBlock);
  Signal output(noise.size() * rig->channel_count());
  std::array<VoiceInput, kVoices> voices;
  std::mt19937 generator(10);
  const auto play_block = [&](int block) {
    if (block % 2 == 0) voices[generator() % kVoices] = RandomVoice(generator);
    // The last voice falls silent for long enough to sleep.
    for (int i = 0; i < kVoices - block / 20 % 2; ++i) voices[i].samples = noise;
    rig->SetHeadOrientation({.forward = {1, 0, static_cast<float>(block)}});
    rig->SetListenerPosition({0.01 * (block % 100), 0, 0});
    const auto frames = std::span(output).first(generator() % kLongestBlock * rig->channel_count());
    rig->Render(voices, frames);
    for (VoiceInput& voice : voices) voice.samples = {};
    return Peak(frames);
  };
#ifdef __SANITIZE_ADDRESS__
  play_block(0);  // The first check of a virtual call makes system calls of its own.
#endif
  Watch([&] {
    float peak = 0;
    for (int block = 0; block < 60 || sent < 20; ++block) peak = std::max(peak, play_block(block));
    if (!(peak > 0.5f && peak <= 1)) End(kCannotWatch);  // The limiter should have had work.
  });
}

TEST(RealTimeDeathTest, TheAudioThreadNeverAllocatesLocksOrWaits) {
  for (const OutputLayout layout :
       {OutputLayout::kBinaural, OutputLayout::kStereo, OutputLayout::kMono,
        OutputLayout::kSurround51, OutputLayout::kSurround71, OutputLayout::kAmbisonics}) {
    EXPECT_EXIT(PlayWatched(layout), ExitedWithCode(kClean), "") << static_cast<int>(layout);
  }
}

}  // namespace
}  // namespace earshot
