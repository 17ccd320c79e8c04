#include "machine.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace smidge::emulator {
namespace {

constexpr uint32_t kPage = 0x1000;
constexpr uint32_t kStackSize = 0x10000;

constexpr uint32_t kReturnAddress = 0x1ffff000;

void check(uc_err error) {
  if (error != UC_ERR_OK) fail("Unicorn failed: {}", uc_strerror(error));
}

uc_engine* open_engine(Cpu cpu) {
  uc_engine* engine = nullptr;
  check(uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &engine));
  constexpr std::array kModels = {UC_CPU_ARM_CORTEX_M0, UC_CPU_ARM_CORTEX_M4, UC_CPU_ARM_CORTEX_M33,
                                  UC_CPU_ARM_CORTEX_M7};
  check(uc_ctl_set_cpu_model(engine, kModels[static_cast<size_t>(cpu)]));
  return engine;
}

Machine& self(void* context) { return *static_cast<Machine*>(context); }

}  // namespace

Machine::Machine(ElfImage image, Cpu cpu, const FlashTiming& flash)
    : image_(std::move(image)),
      cpu_(cpu),
      flash_(flash),
      has_waits_(flash.wait_states > 0),
      engine_(open_engine(cpu), uc_close) {
  check(uc_mem_map(engine_.get(), kStackTop - kStackSize, kStackSize, UC_PROT_READ | UC_PROT_WRITE));
  check(uc_mem_map(engine_.get(), kReturnAddress, kPage, UC_PROT_READ | UC_PROT_EXEC));
  map_sections();
  for (const auto& [name, symbol] : image_.symbols) {
    if (!symbol.is_function || !name.starts_with("_ZL") || name.find("_step_") == std::string::npos) continue;
    step_at_[symbol.address] = static_cast<int>(steps_.size());
    steps_.emplace_back(name, 0);
  }

  const auto hook = [&](int type, auto* callback, uint64_t begin = 1, uint64_t end = 0) {
    uc_hook handle = 0;
    check(uc_hook_add(engine_.get(), &handle, type, reinterpret_cast<void*>(callback), this, begin, end));
  };
  hook(
      UC_HOOK_BLOCK, +[](uc_engine*, uint64_t address, uint32_t size, void* context) {
        self(context).enter_block(static_cast<uint32_t>(address), size);
      });
  hook(
      UC_HOOK_MEM_INVALID, +[](uc_engine*, uc_mem_type, uint64_t address, int, int64_t, void* context) {
        self(context).stop(fmt::format("a bad access to {:#010x}", address));
        return false;
      });
  hook(
      UC_HOOK_INTR, +[](uc_engine*, uint32_t number, void* context) {
        constexpr uint32_t kDataAbort = 4;
        self(context).stop(number == kDataAbort ? "an unaligned access" : fmt::format("exception {}", number));
      });
  if (!has_waits_) return;
  hook(
      UC_HOOK_MEM_READ,
      +[](uc_engine*, uc_mem_type, uint64_t address, int, int64_t, void* context) {
        self(context).cost_.wait_cycles += self(context).flash_.read(static_cast<uint32_t>(address));
      },
      flash_begin_, flash_end_);
}

void Machine::map_sections() {
  // Flash and RAM are each mapped as one range.
  for (const bool writable : {false, true}) {
    uint64_t begin = UINT32_MAX;
    uint64_t end = 0;
    for (const ElfImage::Section& section : image_.sections) {
      if (section.is_writable != writable) continue;
      begin = std::min<uint64_t>(begin, section.address / kPage * kPage);
      end = std::max(end, (uint64_t{section.address} + section.size + kPage - 1) / kPage * kPage);
    }
    if (end == 0) continue;
    if (end - begin > uint64_t{1} << 28) fail("the program's sections span more than 256 MB");
    check(uc_mem_map(engine_.get(), begin, end - begin, UC_PROT_READ | (writable ? UC_PROT_WRITE : UC_PROT_EXEC)));
    if (writable) continue;
    flash_begin_ = static_cast<uint32_t>(begin);
    flash_end_ = static_cast<uint32_t>(end);
    block_at_.resize((end - begin) / 2);
  }
  for (const ElfImage::Section& section : image_.sections) write(section.address, section.content);
}

void Machine::write(uint32_t address, std::string_view bytes) {
  check(uc_mem_write(engine_.get(), address, bytes.data(), bytes.size()));
}

void Machine::program(uint32_t address, std::string_view bytes) {
  const uint64_t end = uint64_t{address} + bytes.size();
  if (address < flash_begin_ || end > flash_end_) fail("a write beyond its flash");
  write(address, bytes);
  check(uc_ctl_remove_cache(engine_.get(), uint64_t{address}, end));
  std::fill_n(block_at_.begin() + (address - flash_begin_) / 2, bytes.size() / 2, 0);
}

void Machine::on_call(const std::string& function, std::function<void(const Arguments&)> serve) {
  if (image_.symbols.contains(function)) served_at_[image_.symbol(function).address] = std::move(serve);
}

// No exception may pass through Unicorn.
void Machine::serve_call(uint32_t address) {
  try {
    served_at_.at(address)({read_register(UC_ARM_REG_R0), read_register(UC_ARM_REG_R1), read_register(UC_ARM_REG_R2),
                            read_register(UC_ARM_REG_R3)});
  } catch (const Error& error) {
    stop(error.what());
  }
}

std::string Machine::read(uint32_t address, uint32_t size) {
  std::string bytes(size, '\0');
  check(uc_mem_read(engine_.get(), address, bytes.data(), size));
  return bytes;
}

uint32_t Machine::read_register(int id) {
  uint32_t value = 0;
  uc_reg_read(engine_.get(), id, &value);
  return value;
}

CallCost Machine::call(const std::string& function, uint64_t limit) {
  cost_ = {};
  limit_ = limit;
  previous_ = 0;
  step_ = -1;
  lowest_stack_ = kStackTop;
  failure_.clear();
  for (auto& [name, cycles] : steps_) cycles = 0;
  const uint32_t link = kReturnAddress | 1;
  check(uc_reg_write(engine_.get(), UC_ARM_REG_SP, &kStackTop));
  check(uc_reg_write(engine_.get(), UC_ARM_REG_LR, &link));
  const uc_err error = uc_emu_start(engine_.get(), image_.symbol(function).address | 1, kReturnAddress, 0, 0);
  if (error != UC_ERR_OK) stop(uc_strerror(error));
  if (read_register(UC_ARM_REG_PC) != kReturnAddress) stop("a halt");
  if (!failure_.empty()) fail("{}", failure_);
  charge_previous(kReturnAddress, nullptr);
  cost_.stack_bytes = kStackTop - lowest_stack_;
  cost_.result = read_register(UC_ARM_REG_R0);
  return cost_;
}

std::map<std::string, uint64_t> Machine::step_cycles() const { return {steps_.begin(), steps_.end()}; }

void Machine::stop(const std::string& reason) {
  if (failure_.empty())
    failure_ = fmt::format("the program met {} near {:#010x}, in {}", reason, address_, image_.function_at(address_));
  uc_emu_stop(engine_.get());
}

Machine::Block Machine::cost_block(uint32_t begin, uint32_t end) {
  Block block{
      .end = end, .step = step_at_.contains(begin) ? step_at_[begin] : -1, .is_served = served_at_.contains(begin)};
  std::vector<Instruction> code;
  int conditional = 0;
  for (uint32_t address = begin; address < end; address += block.last.size) {
    std::array<uint16_t, 2> halves{};
    uc_mem_read(engine_.get(), address, halves.data(), 2);
    if (is_wide(halves[0])) uc_mem_read(engine_.get(), address, halves.data(), 4);
    Instruction instruction = decode(cpu_, halves[0], halves[1]);
    if (!instruction.is_legal)
      stop(fmt::format("the instruction {:04x}, which this core lacks,", fmt::join(halves, " ")));
    if (conditional > 0) instruction.always_branches = false;
    conditional = conditional > 0 ? conditional - 1 : instruction.conditional_count;
    code.push_back(instruction);
    block.stack.follow(instruction.stack_growth);
    if (address == begin) block.first = instruction;
    block.last = instruction;
  }
  block.cycles = cycles_of(cpu_, code);
  return block;
}

// Only now is it known where the previous block went.
void Machine::charge_previous(uint32_t next_address, const Block* next) {
  if (previous_ == 0) return;
  const Block& block = blocks_[previous_ - 1];
  int cycles = block.cycles;
  if (block.last.cycles_if_taken > 0 && (block.last.always_branches || next_address != block.end)) {
    cycles += cost_of_taking(cpu_, block.last);
  } else if (next != nullptr) {
    cycles += pairing_adjustment(cpu_, block.last, next->first);
  }
  cost_.cycles += cycles;
  if (step_ >= 0) steps_[step_].second += cycles;
}

void Machine::enter_block(uint32_t address, uint32_t size) {
  if (address == kReturnAddress) return;
  if (address < flash_begin_ || address >= flash_end_) return stop(fmt::format("a jump to {:#010x}", address));
  address_ = address;
  uint32_t& index = block_at_[(address - flash_begin_) / 2];
  if (index == 0 || blocks_[index - 1].end != address + size) {
    blocks_.push_back(cost_block(address, address + size));
    index = static_cast<uint32_t>(blocks_.size());
  }
  const Block& block = blocks_[index - 1];
  charge_previous(address, &block);
  if (has_waits_)
    cost_.wait_cycles += flash_.fetch(address, block.end, previous_ != 0 && blocks_[previous_ - 1].end != address);
  if (block.stack.deepest > 0 || (previous_ != 0 && blocks_[previous_ - 1].stack.is_unknown)) {
    lowest_stack_ = std::min(lowest_stack_, read_register(UC_ARM_REG_SP) - block.stack.deepest);
  }
  if (block.step >= 0) step_ = block.step;
  previous_ = index;
  if (block.is_served) serve_call(address);
  if (cost_.cycles > limit_) stop("its limit of cycles");
}

}  // namespace smidge::emulator
