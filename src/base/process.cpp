#include "base/process.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace smidge {

std::optional<Path> find_program(const std::string& name) {
  const char* search_path = std::getenv("PATH");
  std::vector<std::string> folders = split(search_path != nullptr ? search_path : "", ":");
  folders.insert(folders.begin(), std::filesystem::read_symlink("/proc/self/exe").parent_path().string());
  for (const std::string& folder : folders) {
    Path program = Path(folder) / name;
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  return std::nullopt;
}

Process::Process(const std::vector<std::string>& command, bool capture_errors) {
  // A socket, unlike a pipe, can report a reader that has gone without raising SIGPIPE.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail("cannot start {}: {}", command[0], std::strerror(errno));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (capture_errors) posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  const int error = posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  link_ = ends[0];
  if (error != 0) {
    close(link_);
    fail("cannot start {}: {}", command[0], std::strerror(error));
  }
}

Process::~Process() {
  close(link_);
  if (pid_ < 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::write(std::string_view bytes) const {
  return send(link_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

bool Process::read(std::span<char> bytes) const {
  return bytes.empty() || recv(link_, bytes.data(), bytes.size(), MSG_WAITALL) == std::ssize(bytes);
}

std::optional<std::string> Process::read_line() const {
  std::string line;
  for (char letter = 0; read({&letter, 1}); line += letter) {
    if (letter == '\n') return line;
  }
  return line.empty() ? std::nullopt : std::optional(line);
}

void Process::send_signal(int number) const {
  if (pid_ > 0) kill(pid_, number);
}

Process::Result Process::finish() {
  shutdown(link_, SHUT_WR);
  std::string output;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = recv(link_, chunk.data(), chunk.size(), 0)) > 0;) output.append(chunk.data(), count);
  int status = 0;
  waitpid(std::exchange(pid_, -1), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output};
}

Process::Result run_program(const std::vector<std::string>& command) { return Process(command, true).finish(); }

}  // namespace smidge
