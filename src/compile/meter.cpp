#include "compile/meter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace smidge {

std::optional<MeterPlan> plan_meter(const Model& model) {
  if (!model.signal || model.signal->band_edges.empty()) return std::nullopt;
  const Type type = model.graph.input().type;
  if ((type != Type::kInt16 && type != Type::kInt32) || model.graph.output().type != Type::kInt16) return std::nullopt;
  const Signal& signal = *model.signal;
  MeterPlan plan;
  for (size_t i = 0; i < signal.band_edges.size(); i += 2) {
    const double low = signal.band_edges[i] / signal.rate;
    const double high = signal.band_edges[i + 1] / signal.rate;
    constexpr double kCyclesAtPeak = 0.742;  // in a filter's length
    const auto bits = static_cast<int>(std::lround(std::log2(kCyclesAtPeak / std::sqrt(low * high))));
    const auto fixed = [](double frequency) { return static_cast<int>(std::ldexp(frequency, signal::kFrequencyBits)); };
    plan.bands.push_back({fixed(low), fixed(high), bits});
    plan.shape.longest = std::max(plan.shape.longest, 1 << bits);
  }
  plan.shape.bands = static_cast<int>(plan.bands.size());
  // The readings then rest on samples of about the same age as those of a fit, and so do the votes of a short window.
  plan.shape.memory = signal.fit_span / 3;
  plan.shape.vote_bits = std::ilogb(1 + std::max(signal.fit_span - model.window(), 0) / signal.hop);
  plan.bytes = round_up(
      type == Type::kInt16 ? signal::Meter<int16_t>::bytes(plan.shape) : signal::Meter<int32_t>::bytes(plan.shape), 8);
  return plan;
}

void write_meter(const MeterPlan& plan, Source& source) {
  const std::string& name = source.name();
  source.include("signal/meter.h");
  std::vector<std::string> bands;
  for (const signal::MeterBand& band : plan.bands)
    bands.push_back(fmt::format("{{{}, {}, {}}}", band.low, band.high, band.filter_bits));
  const std::string meter = fmt::format("at<smidge::signal::Meter<{}_input_t>>(meter->memory.bytes, 0)", name);
  source.define("void", "meter_reset", name + "_meter* meter",
                fmt::format("  {}_stream_reset(&meter->stream);\n  smidge::nn::clear_words({}, meter->memory.bytes);\n",
                            name, plan.bytes / 4));
  const signal::MeterShape& shape = plan.shape;
  source.define(
      "bool", "meter_push", fmt::format("{0}_meter* meter, const {0}_input_t* sample", name),
      fmt::format("  static constexpr smidge::signal::MeterShape shape = {{{1}, {2}, {3}, {4}}};\n"
                  "  static constexpr smidge::signal::MeterBand bands[] = {{{5}}};\n"
                  "  const bool decided = {0}_push(&meter->stream, sample);\n"
                  "  return {6}->push(shape, bands, *sample, decided ? {0}_stream_output(&meter->stream) : nullptr);\n",
                  name, shape.bands, shape.longest, shape.memory, shape.vote_bits, fmt::join(bands, ", "), meter));
  source.define(fmt::format("const {}_reading*", name), "meter_reading", fmt::format("const {}_meter* meter", name),
                fmt::format("  return at<const {}_reading>(&{}->reading(), 0);\n", name, meter));
}

std::string meter_declarations(const Model& model) {
  const std::optional<MeterPlan> plan = plan_meter(model);
  if (!plan) return "";
  const auto hertz_in_step = static_cast<float>(std::ldexp(model.signal->rate, -signal::kFrequencyBits));
  return R"(/* The whole instrument, a sample at a time: it picks the band, filters, and measures the fundamental. */
typedef struct {{
  int32_t band;      /* one of the {NAME}_LABEL_... constants */
  int32_t frequency; /* times {NAME}_FREQUENCY_SCALE, it is in hertz */
  int32_t amplitude; /* of the fundamental, in the steps of a sample */
  int32_t mean;      /* in the same steps */
}} {name}_reading;
#define {NAME}_FREQUENCY_SCALE )" +
         c_float(hertz_in_step) + R"(

typedef struct {{
  union {{
    uint64_t alignment;
    unsigned char bytes[)" +
         std::to_string(plan->bytes) + R"(];
  }} memory;
  {name}_stream stream;
}} {name}_meter;

/* Call this first, and again after any gap in the samples. */
void {name}_meter_reset({name}_meter* meter);
/* True at each new reading: every {NAME}_HOP samples, once a period has passed since a band was first picked. */
bool {name}_meter_push({name}_meter* meter, const {name}_input_t* sample);
const {name}_reading* {name}_meter_reading(const {name}_meter* meter);

)";
}

}  // namespace smidge
