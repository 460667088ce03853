#pragma once

#include <sys/types.h>

#include <string>

#include "tests/cli/folder_test.h"

namespace earshot {

struct Outcome {
  int status = -1;  // As a shell gives it: 128 + N for death by signal N.
  std::string out;
  std::string err;
};

// Runs the real `earshot` program, in a folder that holds:
//   room.obj   the box (0,0,0) to (10,4,8), whose floor is "Rug" and whose other sides are "wall"
//   empty.obj  no surfaces
//   s.txt      one source, at (2,1.5,3)
//   l.txt      one listener, at (7,1.5,5)
class CommandTest : public FolderTest {
 protected:
  static constexpr double kSpeedOfSound = 343.2;

  void SetUp() override;

  // `arguments` are split at spaces. One program may run at a time.
  static pid_t Start(const std::string& arguments);
  static std::string ErrorsSoFar();
  static Outcome Wait(pid_t process);
  static Outcome Earshot(const std::string& arguments) { return Wait(Start(arguments)); }

  // `command` with the two point files.
  static Outcome RunJob(const std::string& command) {
    return Earshot(command + " --sources s.txt --listeners l.txt");
  }
};

}  // namespace earshot
