// Cores and boards. Boards are data: boards.toml, and the user's own file of the same form.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace smidge {

// Which tuned kernels a core can run.
enum class Kernels : uint8_t { kPortable, kThumb1, kDsp };

struct Core {
  std::string name;
  Kernels kernels = Kernels::kPortable;
  // Portable code is built and checked as Cortex-M4 code. That gives its sizes roughly, and says nothing of its time.
  std::string emulated_as;
  std::vector<std::string> flags;  // for arm-none-eabi-g++
  std::string caveat;              // why its cycles are only an estimate

  [[nodiscard]] bool is_timed() const { return name == emulated_as; }
};

// Of the chip alone, without its sensors or the rest of its board.
struct Power {
  double volts = 0;
  double run_milliwatts = 0;  // at the board's clock
  std::optional<double> sleep_microamps;
  std::string source;
};

// A bare core is a board with no name, no clock and no limits.
struct Board {
  std::string name;
  std::string description;
  Core core;
  double clock = 0;  // Hz
  int64_t flash = 0;
  int64_t ram = 0;
  int wait_states = 0;  // of its flash, at that clock
  int code_cache = 0;   // bytes
  int data_cache = 0;
  int flash_line = 8;  // bytes that one read of flash brings
  std::string caveat;  // why its time is only a lower bound
  std::optional<Power> power;

  [[nodiscard]] const std::string& title() const { return name.empty() ? core.name : name; }
};

const std::vector<Core>& all_cores();
Board bare_core(const std::string& name);

// The file named by SMIDGE_BOARDS, or else smidge/boards.toml in the user's configuration folder.
Path user_boards_file();
std::vector<Board> all_boards();
Board find_board(const std::string& name);

}  // namespace smidge
