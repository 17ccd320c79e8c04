// A bare Cortex-M core in Unicorn, with a program loaded, that counts modelled cycles.
#pragma once

#include <unicorn/unicorn.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "decode.h"
#include "elf_image.h"
#include "flash_model.h"

namespace smidge::emulator {

constexpr uint32_t kStackTop = 0x40000000;

struct CallCost {
  uint64_t cycles = 0;
  uint64_t wait_cycles = 0;
  uint32_t stack_bytes = 0;
  uint32_t result = 0;  // r0
};

class Machine {
 public:
  Machine(ElfImage image, Cpu cpu, const FlashTiming& flash);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() = default;

  [[nodiscard]] const ElfImage& image() const { return image_; }
  void write(uint32_t address, std::string_view bytes);
  std::string read(uint32_t address, uint32_t size);

  // Changes flash, in which there may be code that has run before.
  void program(uint32_t address, std::string_view bytes);

  // If the program has a function of this name, `serve` is called as it starts. An Error from it is a fault.
  using Arguments = std::array<uint32_t, 4>;
  void on_call(const std::string& function, std::function<void(const Arguments&)> serve);

  // Runs a function to its return. Fails on a fault, on an instruction that the core lacks, or after `limit` cycles.
  CallCost call(const std::string& function, uint64_t limit = uint64_t{1} << 36);

  // The last call's cycles by step: a static function with "_step_" in its name, and all that runs until the next one.
  [[nodiscard]] std::map<std::string, uint64_t> step_cycles() const;

 private:
  // How far below its starting point a block takes the stack pointer, even if it has brought it back by its end.
  struct StackUse {
    int depth = 0;
    int deepest = 0;
    bool is_unknown = false;  // it sets the pointer from a register, so the pointer is read again after it

    void follow(std::optional<int> growth) {
      is_unknown |= !growth;
      depth += is_unknown ? 0 : growth.value_or(0);
      deepest = std::max(deepest, depth);
    }
  };

  // Straight code, costed once. Only its last instruction's cost can vary.
  struct Block {
    uint32_t end = 0;
    int cycles = 0;
    int step = -1;  // the one that it starts, if any
    bool is_served = false;
    StackUse stack;
    Instruction first;
    Instruction last;
  };

  void map_sections();
  Block cost_block(uint32_t begin, uint32_t end);
  void enter_block(uint32_t address, uint32_t size);
  void charge_previous(uint32_t next_address, const Block* next);
  void serve_call(uint32_t address);
  void stop(const std::string& reason);
  uint32_t read_register(int id);

  ElfImage image_;
  Cpu cpu_;
  FlashModel flash_;
  bool has_waits_;
  std::unique_ptr<uc_engine, uc_err (*)(uc_engine*)> engine_;
  uint32_t flash_begin_ = UINT32_MAX;
  uint32_t flash_end_ = 0;
  std::vector<uint32_t> block_at_;  // by halfword of flash: 1 + the block's index, or 0
  std::vector<Block> blocks_;
  std::map<uint32_t, int> step_at_;
  std::map<uint32_t, std::function<void(const Arguments&)>> served_at_;
  std::vector<std::pair<std::string, uint64_t>> steps_;

  CallCost cost_;
  uint64_t limit_ = 0;
  uint32_t previous_ = 0;  // as in block_at_
  uint32_t address_ = 0;
  uint32_t lowest_stack_ = 0;
  int step_ = -1;
  std::string failure_;
};

}  // namespace smidge::emulator
