// Cross-compiles firmware, and links it with its probes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compile/compile.h"
#include "device/probes.h"

namespace smidge {

struct Toolchain {
  std::vector<std::string> compiler;  // the command and its own flags; empty for arm-none-eabi-g++
  std::string optimization = "-O2";
};

// Fails with how to install it. SMIDGE_CROSS may give another prefix than "arm-none-eabi-".
Path find_cross_tool(const std::string& tool);

// GCC mangles the name of a static function or table, and of what is local to one, to _Z[Z]L<length><name>...
std::string name_in_source(const std::string& symbol);

// The model as an archive, compiled as it is for its figures, but with these flags too.
std::string static_library(const Firmware& firmware, const std::vector<std::string>& flags);

class Image {
 public:
  Image(const Model& model, const Firmware& firmware, const Toolchain& toolchain = {}, const StreamNames& stream = {});
  // For firmware that is no graph, with the source of its own probes.
  Image(const Firmware& firmware, const std::string& probe, const Toolchain& toolchain = {});

  [[nodiscard]] Path elf() const { return folder_.path() / "probe.elf"; }

  // Of a program that uses nothing but this form of the model, with the compiler's helpers that it needs.
  [[nodiscard]] int64_t whole_flash_bytes() const;
  [[nodiscard]] int64_t stream_flash_bytes() const;
  [[nodiscard]] int64_t flash_bytes(const std::vector<std::string>& suffixes) const;

  // The bytes of flash for what `root` needs, to run at this address. The root must be in the section .start.
  [[nodiscard]] std::string linked_at(uint32_t address, const std::string& root) const;

  // By the name in the source. A function's size includes the lambdas and copies that the compiler made of it.
  [[nodiscard]] std::map<std::string, int64_t> symbol_sizes() const;

 private:
  void link(const Path& output, const std::vector<std::string>& objects, const std::vector<std::string>& roots,
            const std::string& script = "link.ld") const;

  TemporaryFolder folder_;
  std::string name_;
  Core core_;
};

}  // namespace smidge
