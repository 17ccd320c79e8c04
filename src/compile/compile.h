// Turns a model into a flat folder of source files (docs/firmware.md).
#pragma once

#include <string>
#include <vector>

#include "compile/schedule.h"
#include "graph/model.h"
#include "passes/passes.h"

namespace smidge {

struct CompileSettings {
  Target target;
  std::string name = "model";  // starts every file and symbol name
  PassObserver observe;
};

struct Firmware {
  std::string name;
  Board board;
  FileSet files;
  std::vector<LayerPlan> layers;
  int64_t state_bytes = 0;
  int64_t stream_bytes = 0;  // 0 if it has no streaming form
  std::string retuning_declarations;
};

// Fails unless the name can start a C identifier.
void check_firmware_name(const std::string& name);

// The name in capitals, which starts its macros.
std::string macro_prefix(std::string name);

Firmware compile(const Model& model, const CompileSettings& settings);

// "input" for the first, then "input_1" and so on.
std::string port_name(const std::string& kind, size_t index);

// The text of NAME.h.
std::string write_header(const Model& model, const Firmware& firmware);

}  // namespace smidge
