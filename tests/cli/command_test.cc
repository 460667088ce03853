#include "tests/cli/command_test.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>
#include <vector>

#include "absl/strings/str_split.h"

namespace earshot {

void CommandTest::SetUp() {
  FolderTest::SetUp();
  Write("room.obj",
        "v 0 0 0\nv 10 0 0\nv 10 0 8\nv 0 0 8\nv 0 4 0\nv 10 4 0\nv 10 4 8\nv 0 4 8\n"
        "usemtl Rug\nf 1 2 3 4\n"
        "usemtl wall\nf 5 6 7 8\nf 1 2 6 5\nf 2 3 7 6\nf 3 4 8 7\nf 4 1 5 8\n");
  Write("empty.obj", "");
  Write("s.txt", "2 1.5 3\n");
  Write("l.txt", "7 1.5 5\n");
}

pid_t CommandTest::Start(const std::string& arguments) {
  std::vector<std::string> words = absl::StrSplit(arguments, ' ', absl::SkipEmpty());
  words.insert(words.begin(), EARSHOT_PROGRAM);
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "stdout", kFlags, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "stderr", kFlags, 0600);
  pid_t process = 0;
  const int error = posix_spawn(&process, argv[0], &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), words[0]);
  return process;
}

std::string CommandTest::ErrorsSoFar() { return Read("stderr"); }

Outcome CommandTest::Wait(pid_t process) {
  int status = 0;
  EXPECT_EQ(waitpid(process, &status, 0), process);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = Read("stdout"),
          .err = ErrorsSoFar()};
}

}  // namespace earshot
