#include "device/packages.h"

#include <algorithm>
#include <cmath>

#include "base/embedded.h"
#include "base/error.h"
#include "base/text.h"
#include "compile/source.h"
#include "device/image.h"
#include "device/serial_link.h"
#include "graph/executor.h"

namespace smidge {
namespace {

class Packer {
 public:
  Packer(const Model& model, const Firmware& firmware) : model_(model), firmware_(firmware), name_(firmware.name) {
    constexpr double kUsualRate = 10;
    const std::optional<Signal>& signal = model.signal;
    words_ = {{"name", name_},
              {"NAME", macro_prefix(name_)},
              {"library", "smidge_" + name_},
              {"core", firmware.board.core.name},
              {"feeds", std::to_string(signal ? model.window() : 1)},
              {"period", std::to_string(std::llround(1e9 / (signal && signal->rate > 0 ? signal->rate : kUsualRate)))}};
    words_["result"] = signal && is_quantity(signal->task)
                           ? fmt::format("\"value\", (long){}_stream_output(&stream)[0]", name_)
                           : fmt::format("{0}_label(&stream), {0}_confidence(&stream)", name_);
    words_["example"] = filled(signal ? "streaming.c" : "whole.c");
  }

  // A library cannot ask for C++17, and many boards' cores have less. So it comes compiled too, for each float ABI.
  [[nodiscard]] FileSet arduino(bool may_precompile) const {
    FileSet files = sources_in("src");
    files["library.properties"] = filled("library.properties");
    files["examples/feed/feed.ino"] = filled("sketch.ino");
    const Core& core = firmware_.board.core;
    if (!may_precompile || core.kernels == Kernels::kPortable) return files;
    files["library.properties"] += "precompiled=full\n";
    const auto setting = [&](std::string_view flag) {
      const auto found =
          std::ranges::find_if(core.flags, [&](const std::string& one) { return one.starts_with(flag); });
      return found == core.flags.end() ? "" : found->substr(flag.size());
    };
    const Path folder = Path("src") / setting("-mcpu=");
    const std::string library = "libsmidge_" + name_ + ".a";
    if (setting("-mfpu=").empty()) {
      files[folder / library] = static_library(firmware_, {});
      return files;
    }
    for (const std::string abi : {"hard", "softfp"})
      files[folder / (setting("-mfpu=") + "-" + abi) / library] = static_library(firmware_, {"-mfloat-abi=" + abi});
    return files;
  }

  [[nodiscard]] FileSet with_header_apart(const std::map<Path, std::string>& templates) const {
    FileSet files = sources_in("include");
    for (const auto& [path, source] : templates) files[path] = filled(source);
    return files;
  }

  FileSet validator() {
    const Board& board = firmware_.board;
    if (board.ram > 0 && firmware_.state_bytes > board.ram)
      fail("the validator runs whole windows, which need {} of RAM, and {} has {}; try --optimize ram",
           format_bytes(firmware_.state_bytes), board.name, format_bytes(board.ram));
    const Graph& graph = model_.graph;
    for (const auto& [kind, ids] : {std::pair("input", graph.inputs), std::pair("output", graph.outputs)}) {
      words_[fmt::format("{}_bytes", kind)] = std::to_string(bytes_of(graph, ids));
      for (size_t i = 0; i < ids.size(); ++i)
        words_[fmt::format("{}s", kind)] +=
            fmt::format("    visit({}_{}(&state), {});\n", name_, port_name(kind, i), graph.tensors[ids[i]].bytes());
    }
    words_["digest"] = fmt::format("{:#x}U", model_digest(model_));
    FileSet files = firmware_.files;
    for (const std::string file : {"validator.h", "validator.cpp"})
      files[name_ + "_" + file] = generated_notice() + filled(file);
    copy_runtime_header("link/validator.h", files);
    return files;
  }

 private:
  // A word between two @ signs gives way to its text.
  [[nodiscard]] std::string filled(const std::string& file) const {
    std::string text(embedded_file("src/device/packages/" + file + ".in"));
    for (size_t start = text.find('@'); start != std::string::npos;) {
      const size_t length = text.find('@', start + 1) + 1 - start;
      const std::string& word = words_.at(text.substr(start + 1, length - 2));
      start = text.replace(start, length, word).find('@', start + word.size());
    }
    return text;
  }

  [[nodiscard]] FileSet sources_in(const Path& header_folder) const {
    FileSet files;
    for (const auto& [file, text] : firmware_.files)
      files[(file == name_ + ".h" ? header_folder : "src") / file] = text;
    return files;
  }

  const Model& model_;
  const Firmware& firmware_;
  std::string name_;
  std::map<std::string, std::string> words_;
};

}  // namespace

const char* name_of(Package package) {
  return std::array{"arduino", "platformio", "zephyr", "cmake", "validator"}[static_cast<size_t>(package)];
}

FileSet make_package(Package package, const Model& model, const Firmware& firmware, bool may_precompile) {
  Packer packer(model, firmware);
  switch (package) {
    case Package::kArduino: return packer.arduino(may_precompile);
    case Package::kPlatformIo:
      return packer.with_header_apart({{"library.json", "library.json"}, {"examples/feed/feed.ino", "sketch.ino"}});
    case Package::kZephyr:
      return packer.with_header_apart({{"zephyr/module.yml", "module.yml"},
                                       {"zephyr/Kconfig", "Kconfig"},
                                       {"CMakeLists.txt", "module.cmake"},
                                       {"samples/feed/CMakeLists.txt", "sample.cmake"},
                                       {"samples/feed/prj.conf", "prj.conf"},
                                       {"samples/feed/src/main.c", "sample.c"}});
    case Package::kCmake:
      return packer.with_header_apart({{"CMakeLists.txt", "library.cmake"}, {"example/main.c", "main.c"}});
    case Package::kValidator: break;
  }
  return packer.validator();
}

}  // namespace smidge
