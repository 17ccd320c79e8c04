#include "data/angles.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "base/error.h"

namespace smidge {
namespace {

constexpr double kRadiansInDegree = std::numbers::pi / 180;

int sector_of(double angle, double resolution) { return static_cast<int>(wrap_degrees(angle) / resolution); }

}  // namespace

double wrap_degrees(double angle) { return std::fmod(std::fmod(angle, 360) + 360, 360); }
double degrees_between(double from, double to) { return std::remainder(to - from, 360); }
double degrees_of(double x, double y) { return wrap_degrees(std::atan2(y, x) / kRadiansInDegree); }
std::complex<double> unit_vector(double degrees) { return std::polar(1.0, degrees * kRadiansInDegree); }

std::string sector_label(double angle, double resolution) {
  const double start = sector_of(angle, resolution) * resolution;
  return fmt::format("{:g} to {:g}", start, std::min(start + resolution, 360.0));
}

void divide_into_sectors(Dataset& dataset, double resolution) {
  std::map<int, int> classes;
  for (const Segment& segment : dataset.segments) classes[sector_of(segment.target, resolution)];
  for (auto& [sector, label] : classes) {
    label = static_cast<int>(dataset.labels.size());
    dataset.labels.push_back(sector_label((sector + 1e-3) * resolution, resolution));
  }
  for (Segment& segment : dataset.segments) segment.label = classes[sector_of(segment.target, resolution)];
  dataset.task = Task::kClassification;
}

const char* name_of(ArrayShape shape) { return shape == ArrayShape::kLinear ? "linear" : "circular"; }

std::vector<std::complex<double>> AntennaArray::steering(int antennas, double angle, double tuning) const {
  const double radius = spacing / 2 / std::sin(std::numbers::pi / antennas);
  std::vector<std::complex<double>> ideal;
  for (int k = 0; k < antennas; ++k) {
    const double nearer_by = shape == ArrayShape::kLinear
                                 ? k * spacing * unit_vector(angle - heading).real()
                                 : radius * unit_vector(angle - heading - 360.0 * k / antennas).real();
    ideal.push_back(unit_vector(360 * tuning * nearer_by));
  }
  if (response.empty()) return ideal;
  std::vector<std::complex<double>> received(antennas);
  for (size_t i = 0; i < response.size(); ++i) received[i / antennas] += response[i] * ideal[i % antennas];
  return received;
}

void fail_on_mirror(const std::string& what, const std::string& fix) {
  fail(
      "{}, but antennas in a line can cover only 180 degrees: a wave and its mirror image in that line reach them with "
      "the same delays, so nothing can tell the two apart. Use a circular array of three or more, or {}",
      what, fix);
}

void check_array(const AntennaArray& array, const Dataset& dataset) {
  const int antennas = dataset.channels() / 2;
  if (dataset.channels() % 2 != 0 || antennas < 2) {
    fail("an array needs an i and a q column for each of at least two antennas, and {} has {} columns",
         dataset.recordings[0].path.string(), dataset.channels());
  }

  if (!array.is_a_line(antennas)) return;
  for (const Segment& segment : dataset.segments) {
    if (unit_vector(segment.target - array.heading).imag() > -1e-6) continue;
    fail_on_mirror(
        fmt::format("{} has the angle {:g}", dataset.recordings[segment.recording].path.string(), segment.target),
        fmt::format("keep to angles from {:g} to {:g}; heading under [data.array] moves that range", array.heading,
                    array.heading + 180));
  }
}

}  // namespace smidge
