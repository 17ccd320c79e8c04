#include "device/image.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/embedded.h"
#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

namespace smidge {
namespace {

std::string run_tool(std::vector<std::string> command, const std::vector<std::vector<std::string>>& more) {
  for (const std::vector<std::string>& arguments : more)
    command.insert(command.end(), arguments.begin(), arguments.end());
  Process::Result result = run_program(command);
  if (result.status != 0) fail("{} failed:\n{}", command[0], result.output.substr(0, 4000));
  return std::move(result.output);
}

}  // namespace

Path find_cross_tool(const std::string& tool) {
  const char* prefix = std::getenv("SMIDGE_CROSS");
  const std::string name = (prefix != nullptr ? prefix : "arm-none-eabi-") + tool;
  const std::optional<Path> program = find_program(name);
  if (!program) {
    fail(
        "the cross compiler's {} was not found. On Debian or Ubuntu, install gcc-arm-none-eabi and "
        "libnewlib-arm-none-eabi; or set SMIDGE_CROSS to its prefix, such as /opt/arm/bin/arm-none-eabi-",
        name);
  }
  return *program;
}

std::string static_library(const Firmware& firmware, const std::vector<std::string>& flags) {
  const TemporaryFolder folder;
  const Path object = folder.path() / (firmware.name + ".o");
  write_files(folder.path(), firmware.files);
  run_tool({find_cross_tool("g++")},
           {firmware.board.core.flags,
            flags,
            {"-std=c++17", "-O2", "-fno-exceptions", "-c", folder.path() / (firmware.name + ".cpp"), "-o", object}});
  run_tool({find_cross_tool("ar"), "rcsD", folder.path() / "library.a", object}, {});
  return read_file(folder.path() / "library.a");
}

std::string name_in_source(const std::string& symbol) {
  const size_t start = symbol.find_first_not_of("_ZL");
  if (!symbol.starts_with("_Z") || start == std::string::npos ||
      std::isdigit(static_cast<unsigned char>(symbol[start])) == 0)
    return symbol;
  size_t digits = 0;
  const size_t length = std::stoul(symbol.substr(start), &digits);
  return symbol.substr(start + digits, length);
}

Image::Image(const Model& model, const Firmware& firmware, const Toolchain& toolchain, const StreamNames& stream)
    : Image(firmware, probe_source(model, firmware.name, stream), toolchain) {}

Image::Image(const Firmware& firmware, const std::string& probe, const Toolchain& toolchain)
    : name_(firmware.name), core_(firmware.board.core) {
  const Path& folder = folder_.path();
  write_files(folder / "source", firmware.files);
  write_files(folder, {{"probe.cpp", probe}, {"link.ld", std::string(embedded_file("src/device/link.ld"))}});
  const auto compile_file = [&](const Path& source, const std::string& object, const std::string& optimization) {
    run_tool(toolchain.compiler.empty() ? std::vector<std::string>{find_cross_tool("g++")} : toolchain.compiler,
             {core_.flags,
              {"-std=c++17", optimization, "-fno-exceptions", "-iquote", folder / "source", "-c", source, "-o",
               folder / object}});
  };
  compile_file(folder / "source" / (name_ + ".cpp"), "model.o", toolchain.optimization);
  compile_file(folder / "probe.cpp", "probe.o", "-O2");
  link(elf(), {folder / "probe.o", folder / "model.o"}, {"probe_run"});  // the probes share one section
}

// No C library is linked, which proves that the model needs none.
void Image::link(const Path& output, const std::vector<std::string>& objects, const std::vector<std::string>& roots,
                 const std::string& script) const {
  std::vector<std::string> kept = {"-Wl,--gc-sections", "-Wl,--entry=" + roots[0]};
  for (const std::string& root : roots) kept.push_back("-Wl,--undefined=" + root);
  run_tool({find_cross_tool("gcc")},
           {core_.flags, kept, objects, {"-nostdlib", "-lgcc", "-T", folder_.path() / script, "-o", output}});
}

int64_t Image::flash_bytes(const std::vector<std::string>& suffixes) const {
  std::vector<std::string> roots(suffixes.size());
  std::ranges::transform(suffixes, roots.begin(), [&](const std::string& suffix) { return name_ + "_" + suffix; });
  const Path program = folder_.path() / "size.elf";
  link(program, {folder_.path() / "model.o"}, roots);
  // Its second line starts with the bytes of code and constants; a model has no initialised variables.
  const std::vector<std::string> lines = split(run_tool({find_cross_tool("size"), program}, {}), "\n");
  return std::stoll(lines.at(1));
}

// Constants come before code, so that a change of code leaves the weights where they were.
std::string Image::linked_at(uint32_t address, const std::string& root) const {
  const Path& folder = folder_.path();
  write_file(folder / "slot.ld",
             fmt::format("SECTIONS {{\n  .text {:#x} : {{ *(.start) *(.rodata .rodata.*) *(.text .text.*) }}\n"
                         "  /DISCARD/ : {{ *(.ARM.exidx* .ARM.extab* .data .data.* .bss .bss.*) }}\n}}\n",
                         address));
  link(folder / "slot.elf", {folder / "probe.o", folder / "model.o"}, {root}, "slot.ld");
  run_tool({find_cross_tool("objcopy"), "--output-target=binary", folder / "slot.elf", folder / "slot.bin"}, {});
  return read_file(folder / "slot.bin");
}

std::map<std::string, int64_t> Image::symbol_sizes() const {
  std::map<std::string, int64_t> sizes;
  for (const std::string& line :
       split(run_tool({find_cross_tool("nm"), "--print-size", "--radix=d", elf()}, {}), "\n")) {
    if (const std::vector<std::string> words = split(line, " "); words.size() == 4)
      sizes[name_in_source(words[3])] += std::stoll(words[1]);
  }
  return sizes;
}

int64_t Image::whole_flash_bytes() const { return flash_bytes({"run", "reset", "input", "output"}); }
int64_t Image::stream_flash_bytes() const {
  return flash_bytes({"push", "stream_reset", "stream_output", "class", "confidence", "label"});
}

}  // namespace smidge
