#pragma once

#include <string_view>

namespace smidge::importing {

// Two bytes of an ONNX file can become hundreds in memory. So this skims it before it is parsed, and fails if it has
// too many nodes or other entries, or nests them too deeply. Damage is left for the parser to report.
void check_onnx_size(std::string_view bytes);

}  // namespace smidge::importing
