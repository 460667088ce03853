#pragma once

namespace earshot {

// Adds up the CPU time that this process spends in the engine, on all threads. What is left of the
// process's time is the cost of serving. Thread-safe.
class CpuMeter {
 public:
  // The calling thread has begun, or has ended, its work in a tracing arena.
  static void Enter();
  static void Leave();

  // While one lives, its thread's time is not the engine's. They may nest, on any thread.
  class Serving {
   public:
    Serving();
    ~Serving();
    Serving(const Serving&) = delete;
    Serving& operator=(const Serving&) = delete;

   private:
    bool was_tracing_;
  };

  // A thread's time is added when it leaves or serves.
  static double TracingSeconds();
};

}  // namespace earshot
