// The functions that firmware gets beside a model of angles or of an antenna array (docs/directions.md).
#pragma once

#include "compile/source.h"
#include "graph/model.h"

namespace smidge {

// For the header, as a format in which {name} and {NAME} stand for the model's name.
std::string direction_declarations(const Model& model);

void write_directions(const Model& model, Source& source);

}  // namespace smidge
