// A label on a whole recording says that a call is somewhere in it. This finds where it can be.
#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.h"

namespace smidge {

enum class Activity : uint8_t {
  kSounding,  // it stands out from the segment's steady background, or nothing in the segment does
  kFaint,     // it does not, though other windows do
  kSilent,    // it holds the background alone, in a segment whose calls are clear
};

// Of the window that starts at each row of a segment of decibels. At least one is sounding.
std::vector<Activity> activity_in(const Dataset& dataset, const Segment& segment, int window);

}  // namespace smidge
