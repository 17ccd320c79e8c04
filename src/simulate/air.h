#pragma once

#include "simulate/simulate.h"

namespace smidge {

Simulator air_simulator();

}  // namespace smidge
