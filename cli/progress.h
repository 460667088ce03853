#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

namespace earshot {

// Prints "earshot: warning: MESSAGE" on standard error.
void Warn(const std::string& message);

// While it lives, says on standard error what is being done. Quick work prints nothing.
class Progress {
 public:
  explicit Progress(std::string activity);

  void Set(std::string activity);

 private:
  void Report(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::string activity_;  // Guarded by mutex_.
  std::jthread reporter_;
};

}  // namespace earshot
