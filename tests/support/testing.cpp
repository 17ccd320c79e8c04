#include "support/testing.h"

#include <fcntl.h>

#include <cstdlib>

#include "base/error.h"

namespace smidge {

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Path InFolder::put(const Path& name, const std::string& content) const {
  write_file(at(name), content);
  return at(name);
}

std::vector<std::string> smidge_command(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), find_program("smidge").value_or("smidge"));
  return arguments;
}

int open_pseudo_terminal(int flags) {
  const int end = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | flags);
  EXPECT_TRUE(end >= 0 && grantpt(end) == 0 && unlockpt(end) == 0);
  return end;
}

Process::Result smidge(std::vector<std::string> arguments) { return run_program(smidge_command(std::move(arguments))); }

std::string succeed(const std::vector<std::string>& command) {
  const Process::Result result =
      command[0] == "smidge" ? smidge({command.begin() + 1, command.end()}) : run_program(command);
  EXPECT_EQ(result.status, 0) << testing::PrintToString(command) << "\n" << result.output;
  return result.output;
}

Path shared(const Path& name) { return Path(SMIDGE_SOURCE_DIR).parent_path() / "shared" / name; }

}  // namespace smidge
