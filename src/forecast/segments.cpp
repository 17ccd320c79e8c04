#include "forecast/segments.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "base/error.h"

namespace smidge::forecast {
namespace {

// The values at every position, and the most that one may be stored as. None may be stored below 0.
struct Curve {
  std::vector<double> values;
  double most = 0;
};

struct FittedSegment {
  learn::Segment segment{};
  double error = INFINITY;
};

// For a given slope the best offset is midway between the extremes. The error is convex in the slope, and least near
// that of the chord.
FittedSegment fit_segment(std::span<const double> values, double most) {
  const auto last = static_cast<double>(values.size() - 1);
  const auto with_slope = [&](double slope) {
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < values.size(); ++i) {
      low = std::min(low, values[i] - slope * static_cast<double>(i));
      high = std::max(high, values[i] - slope * static_cast<double>(i));
    }
    const double offset = std::min(std::max(std::round((low + high) / 2), std::max(0.0, -slope * last)),
                                   most - std::max(0.0, slope * last));
    return FittedSegment{{static_cast<int32_t>(offset), static_cast<int32_t>(slope)},
                         std::max(high - offset, offset - low)};
  };
  FittedSegment best = with_slope(std::trunc((values.back() - values.front()) / std::max(last, 1.0)));
  for (const int direction : {-1, 1}) {
    for (FittedSegment next; (next = with_slope(best.segment.slope + direction)).error < best.error;) best = next;
  }
  return best;
}

// Curves share their segments' places. With two, the second goes in the upper 16 bits.
std::vector<FittedSegment> fit_zone(const std::vector<Curve>& curves, size_t first, size_t length, int signal_bits) {
  std::vector<FittedSegment> fitted;
  for (size_t at = first; at < first + length; at += size_t{1} << signal_bits) {
    const auto fit = [&](const Curve& curve) {
      return fit_segment(std::span(curve.values).subspan(at, size_t{1} << signal_bits), curve.most);
    };
    FittedSegment& lower = fitted.emplace_back(fit(curves[0]));
    if (curves.size() == 1) continue;
    const FittedSegment upper = fit(curves[1]);
    lower.segment.offset += upper.segment.offset * 65536;
    lower.segment.slope += upper.segment.slope * 65536;
    lower.error = std::max(lower.error, upper.error / 2);  // the sigmoid spans twice what its slope does
  }
  return fitted;
}

double largest_error(const std::vector<FittedSegment>& fitted) {
  return std::ranges::max(fitted, {}, &FittedSegment::error).error;
}

// Each zone starts as one segment. The segments of the worst zone are halved for as long as there is room.
FittedTable fit_curves(const std::vector<Curve>& curves, int segments, bool unequal, double peak) {
  const size_t positions = curves[0].values.size();
  if (static_cast<size_t>(segments) > positions / 2)
    fail("{} segments are too many for {} positions; ask for fewer segments or more bits", segments, positions);
  if (!unequal && !std::has_single_bit(static_cast<unsigned>(segments)))
    fail("equal segments come in powers of two, and {} is none; ask for one, or for unequal segments", segments);
  const size_t zone_count =
      unequal ? std::clamp<size_t>(std::bit_floor(static_cast<unsigned>(segments)) / 2, 1, 16) : 1;
  const size_t length = positions / zone_count;
  const auto bits_of = [&](size_t count) { return std::countr_zero(length / count); };
  std::vector<std::vector<FittedSegment>> zones;
  for (size_t i = 0; i < zone_count; ++i) zones.push_back(fit_zone(curves, i * length, length, bits_of(1)));
  for (size_t used = zone_count;;) {
    const auto worst = std::ranges::max_element(zones, {}, largest_error);
    if ((used += worst->size()) > static_cast<size_t>(segments) || worst->size() == length / 2) break;
    *worst = fit_zone(curves, (worst - zones.begin()) * length, length, bits_of(2 * worst->size()));
  }

  FittedTable table;
  table.position_bits = std::countr_zero(positions);
  table.signal_bits = bits_of(zone_count > 1 ? 1 : zones[0].size());
  table.peak = peak;
  for (size_t i = 0; i < zone_count; ++i) {
    const auto first = static_cast<int16_t>(table.segments.size() - i * zones[i].size());
    if (zone_count > 1) table.zones.push_back({static_cast<uint8_t>(bits_of(zones[i].size())), first});
    for (const FittedSegment& fitted : zones[i]) table.segments.push_back(fitted.segment);
    table.error = std::max(table.error, largest_error(zones[i]) / peak);
  }
  return table;
}

Curve curve_of(double (*function)(double), int position_bits, double range, double scale, double most) {
  Curve curve{std::vector<double>(size_t{1} << position_bits), most};
  for (size_t i = 0; i < curve.values.size(); ++i)
    curve.values[i] = scale * function(std::ldexp(static_cast<double>(i) + 0.5, -position_bits) * range);
  return curve;
}

}  // namespace

double sigmoid_slope(double signal) { return 0.25 / std::pow(std::cosh(signal / 2), 2); }

FittedTable fit_slope_table(const TableSettings& settings) {
  // The curve is steepest at 1 / (6 sqrt 3), and the scale gives that the largest slope that can be stored.
  const double steepest = std::ldexp(settings.range, 1 - settings.bits) / (6 * std::sqrt(3.0));
  const double scale = settings.gain * std::min(((1 << settings.slope_bits) - 1) / steepest, 0x1p32);
  return fit_curves({curve_of(sigmoid_slope, settings.bits - 1, settings.range, scale, INT32_MAX)}, settings.segments,
                    settings.unequal, scale / 4);
}

FittedTable fit_neuron_table(int segments, bool unequal) {
  const auto level = [](double signal) { return std::tanh(signal / 2); };
  return fit_curves({curve_of(sigmoid_slope, learn::kPositionBits, 8 * kBeta, 0x1p14 * kSlopeGain, INT16_MAX),
                     curve_of(level, learn::kPositionBits, 8 * kBeta, 0x1p15, INT16_MAX)},
                    segments, unequal, 0x1p12 * kSlopeGain);
}

}  // namespace smidge::forecast
