// learn::learn_and_answer in assembly, for one shape of net on a core with the DSP extension.
#pragma once

#include <string>

#include "forecast/learner.h"

namespace smidge::forecast {

// The body of the routine, with its table. The segments must be equal.
std::string dsp_network(const Learner& learner);

}  // namespace smidge::forecast
