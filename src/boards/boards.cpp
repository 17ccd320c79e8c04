#include "boards/boards.h"

#include <algorithm>
#include <cstdlib>

#include "base/embedded.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/units.h"

namespace smidge {
namespace {

template <class Item>
Item find_named(const std::vector<Item>& items, const std::string& name, std::string_view what) {
  std::vector<std::string> names(items.size());
  std::ranges::transform(items, names.begin(), &Item::name);
  return items[choose(name, names, what)];
}

using Value = const SettingValue&;

Power read_power(Value table) {
  Power power;
  table.apply({
      {"volts", [&](Value value) { power.volts = value.number(0.1, 100); }},
      {"run_milliwatts", [&](Value value) { power.run_milliwatts = value.number(1e-6, 1e6); }},
      {"sleep_microamps", [&](Value value) { power.sleep_microamps = value.number(0, 1e9); }},
      {"source", [&](Value value) { power.source = value.text(); }},
  });
  if (power.volts == 0 || power.run_milliwatts == 0 || power.source.empty())
    fail("it needs volts, run_milliwatts and the source of those figures");
  return power;
}

Board read_board(const std::string& name, Value table) {
  const auto cache_size = [](Value value) {
    return static_cast<int>(std::min<int64_t>(parse_bytes(value.text()), 1 << 20));
  };
  Board board{.name = name};
  table.apply({
      {"description", [&](Value value) { board.description = value.text(); }},
      {"core", [&](Value value) { board.core = bare_core(value.text()).core; }},
      {"clock", [&](Value value) { board.clock = parse_rate(value.text()); }},
      {"flash", [&](Value value) { board.flash = parse_bytes(value.text()); }},
      {"ram", [&](Value value) { board.ram = parse_bytes(value.text()); }},
      {"wait_states", [&](Value value) { board.wait_states = static_cast<int>(value.integer(0, 100)); }},
      {"code_cache", [&](Value value) { board.code_cache = cache_size(value); }},
      {"data_cache", [&](Value value) { board.data_cache = cache_size(value); }},
      {"flash_line", [&](Value value) { board.flash_line = std::max(cache_size(value), 4); }},
      {"caveat", [&](Value value) { board.caveat = value.text(); }},
      {"power", [&](Value value) { board.power = read_power(value); }},
  });
  if (board.core.name.empty() || board.clock == 0 || board.flash == 0 || board.ram == 0) {
    fail("a board needs a core, a clock, flash and ram");
  }
  return board;
}

void read_boards(std::string_view text, const std::string& file, std::vector<Board>& boards) {
  read_settings(text, file, [&](const SettingValue& root) {
    root.for_each([&](const std::string& name, const SettingValue& table) {
      std::erase_if(boards, [&](const Board& earlier) { return lower_case(earlier.name) == lower_case(name); });
      boards.push_back(read_board(name, table));
    });
  });
}

Path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

const std::vector<Core>& all_cores() {
  static const std::vector<std::string> m4 = {"-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"};
  static const std::vector<Core> cores = {
      {"m0plus", Kernels::kThumb1, "m0plus", {"-mcpu=cortex-m0plus", "-mthumb"}},
      {"m4", Kernels::kDsp, "m4", m4},
      {"m33",
       Kernels::kDsp,
       "m33",
       {"-mcpu=cortex-m33", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv5-sp-d16"},
       "the M33 is modelled with the M4's timing"},
      {"m7",
       Kernels::kDsp,
       "m7",
       {"-mcpu=cortex-m7", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv5-sp-d16"},
       "Arm publishes no timing for the M7"},
      {"portable", Kernels::kPortable, "m4", m4},
  };
  return cores;
}

Board bare_core(const std::string& name) { return {.core = find_named(all_cores(), name, "core")}; }

Path user_boards_file() {
  if (Path named = from_environment("SMIDGE_BOARDS"); !named.empty()) return named;
  const Path configuration = from_environment("XDG_CONFIG_HOME");
  return (configuration.empty() ? from_environment("HOME") / ".config" : configuration) / "smidge" / "boards.toml";
}

std::vector<Board> all_boards() {
  std::vector<Board> boards;
  read_boards(embedded_file("src/boards/boards.toml"), "the built-in boards", boards);
  const Path own = user_boards_file();
  std::error_code unreadable;
  if (!from_environment("SMIDGE_BOARDS").empty() || std::filesystem::exists(own, unreadable)) {
    read_boards(read_file(own, 1 << 20), own, boards);
  }
  return boards;
}

Board find_board(const std::string& name) { return find_named(all_boards(), name, "board"); }

}  // namespace smidge
