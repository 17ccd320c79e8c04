// The source of the few functions through which the emulator drives a model.
#pragma once

#include <string>

#include "graph/model.h"

namespace smidge {

// What follows the model's name in the type and the functions of a form that takes a sample at a time.
struct StreamNames {
  std::string type = "stream";
  std::string reset = "stream_reset";
  std::string push = "push";
  std::string output = "stream_output";
  size_t output_bytes = 0;  // unless they are those of the model's output
};

std::string probe_source(const Model& model, const std::string& name, const StreamNames& stream);

}  // namespace smidge
