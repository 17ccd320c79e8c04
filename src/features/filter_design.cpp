#include "features/filter_design.h"

#include <cmath>
#include <numbers>

namespace smidge {

using std::numbers::pi;

std::vector<double> butterworth(Passing passing, double corner, int order) {
  const double k = std::tan(pi * corner);
  const bool low = passing == Passing::kLow;
  const double sign = low ? 1 : -1;
  std::vector<double> sections;
  if (order % 2 == 1) {
    const double gain = (low ? k : 1) / (1 + k);
    sections = {gain, sign * gain, 0, (k - 1) / (1 + k), 0};
  }
  // The pair of poles that rings most comes last, so that no earlier section overshoots much.
  for (int pair = order / 2 - 1; pair >= 0; --pair) {
    const double damping = 2 * std::sin(pi * (2 * pair + 1) / (2 * order));
    const double a0 = 1 + damping * k + k * k;
    const double gain = (low ? k * k : 1) / a0;
    sections.insert(sections.end(),
                    {gain, 2 * sign * gain, gain, 2 * (k * k - 1) / a0, (1 - damping * k + k * k) / a0});
  }
  return sections;
}

std::vector<double> notch(double frequency, double quality) {
  const double gain = 1 / (1 + std::tan(pi * frequency / quality));
  const double middle = -2 * gain * std::cos(2 * pi * frequency);
  return {gain, middle, gain, middle, 2 * gain - 1};
}

std::vector<double> windowed_sinc(Passing passing, double corner, int taps) {
  std::vector<double> weights(taps);
  double total = 0;
  for (int n = 0; n < taps; ++n) {
    const double offset = n - (taps - 1) / 2.0;
    const double sinc = offset == 0 ? 1 : std::sin(2 * pi * corner * offset) / (2 * pi * corner * offset);
    total += weights[n] = sinc * (taps == 1 ? 1 : 0.54 + 0.46 * std::cos(2 * pi * offset / (taps - 1)));
  }
  for (double& weight : weights) weight /= passing == Passing::kLow ? total : -total;
  if (passing == Passing::kHigh) weights[taps / 2] += 1;
  return weights;
}

}  // namespace smidge
