// Child processes. Arguments go to the program as they are, never through a shell.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace smidge {

// Looks beside the running program first, and then on PATH.
std::optional<Path> find_program(const std::string& name);

// A running program whose standard input and output are a two-way link to this one.
class Process {
 public:
  explicit Process(const std::vector<std::string>& command, bool capture_errors = false);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Both return false once the program has gone.
  [[nodiscard]] bool write(std::string_view bytes) const;
  [[nodiscard]] bool read(std::span<char> bytes) const;

  // Without its line end. Nothing once the output has ended.
  [[nodiscard]] std::optional<std::string> read_line() const;

  // Until it has finished.
  void send_signal(int number) const;

  struct Result {
    int status;
    std::string output;
  };
  // Ends its input, takes the rest of its output and waits for it.
  Result finish();

 private:
  pid_t pid_ = -1;
  int link_ = -1;
};

// Runs a program to its end. The result's output holds both of its output streams.
Process::Result run_program(const std::vector<std::string>& command);

}  // namespace smidge
