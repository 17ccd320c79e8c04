// Labels that are angles, in degrees, and the antenna arrays that they may be measured with (docs/directions.md).
#pragma once

#include <complex>
#include <string>
#include <vector>

#include "data/dataset.h"

namespace smidge {

// From 0 to below 360.
double wrap_degrees(double angle);
// The shorter way round from one angle to the other, from -180 to 180.
double degrees_between(double from, double to);
// The direction of a vector.
double degrees_of(double x, double y);
std::complex<double> unit_vector(double degrees);

// The label of the sector of this width that holds the angle, such as "45 to 90". The first starts at 0.
std::string sector_label(double angle, double resolution);

// Gives a dataset of angles a class for each sector that occurs. Its segments keep their angles as targets.
void divide_into_sectors(Dataset& dataset, double resolution);

enum class ArrayShape : uint8_t { kCircular, kLinear };
const char* name_of(ArrayShape shape);

// Antennas in a plane, numbered the way that angles run. Each is two channels, i and q.
struct AntennaArray {
  ArrayShape shape = ArrayShape::kCircular;
  double spacing = 0.5;  // wavelengths between neighbours
  double heading = 0;    // the angle of the first antenna from a circle's centre, or in which a line of them runs
  bool resteer = false;  // training also sees each segment with the phases of other angles
  bool realign = false;  // each group was recorded with the array turned by some unknown angle
  // What each receiver gets of each antenna, as [antennas, antennas]. It is known only of a simulated array.
  std::vector<std::complex<double>> response;

  [[nodiscard]] bool is_a_line(int antennas) const { return shape == ArrayShape::kLinear || antennas == 2; }

  [[nodiscard]] double span(int antennas) const { return is_a_line(antennas) ? 180 : 360; }

  // What the receivers get of a plane wave, whose frequency is `tuning` times the one that the spacing is stated for.
  [[nodiscard]] std::vector<std::complex<double>> steering(int antennas, double angle, double tuning = 1) const;
};

// `what` has asked a line of antennas for angles on both its sides.
[[noreturn]] void fail_on_mirror(const std::string& what, const std::string& fix);

// Fails if this array cannot have recorded the dataset, or cannot tell its angles apart.
void check_array(const AntennaArray& array, const Dataset& dataset);

}  // namespace smidge
