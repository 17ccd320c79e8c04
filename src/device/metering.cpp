#include "device/metering.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/random.h"
#include "compile/meter.h"
#include "device/device.h"
#include "graph/executor.h"
#include "train/metrics.h"

namespace smidge {
namespace {

struct Readings {
  std::vector<size_t> ends;
  std::vector<signal::MeterReading> values;
};

template <class T>
Readings push_all(const Model& model, const MeterPlan& plan, int hop, std::span<const std::byte> bytes) {
  const std::span samples(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
  std::vector<int64_t> memory(plan.bytes / sizeof(int64_t));
  auto* const meter = new (memory.data()) signal::Meter<T>();
  Executor classifier(model.graph);
  std::vector<int16_t> logits(model.graph.output().count());
  const size_t window = model.window();
  Readings readings;
  for (size_t end = 1; end <= samples.size(); ++end) {
    const bool decides = end >= window && (end - window) % hop == 0;
    if (decides)
      classifier.run_case(std::as_bytes(samples.subspan(end - window, window)),
                          std::as_writable_bytes(std::span(logits)));
    if (!meter->push(plan.shape, plan.bands.data(), samples[end - 1], decides ? logits.data() : nullptr)) continue;
    readings.ends.push_back(end);
    readings.values.push_back(meter->reading());
  }
  return readings;
}

Readings readings_on_host(const Model& model, std::span<const std::byte> samples) {
  const std::optional<MeterPlan> plan = plan_meter(model);
  if (!plan || !model.signal) fail("the model measures no waves; build an integer one with [data.fundamental]");
  const auto push = model.graph.input().type == Type::kInt16 ? push_all<int16_t> : push_all<int32_t>;
  return push(model, *plan, model.signal->hop, samples);
}

}  // namespace

Bytes encode_samples(const Model& model, std::span<const float> samples) {
  Tensor all = model.graph.input();
  all.shape = {static_cast<int>(samples.size()), 1};
  const Example whole{samples.data(), nullptr};
  return encode_windows(all, {&whole, 1});
}

std::vector<WaveReading> run_meter(const Model& model, std::span<const float> samples) {
  const Readings readings = readings_on_host(model, encode_samples(model, samples));
  const Tensor& input = model.graph.input();
  const double hertz_in_step = std::ldexp(model.signal ? model.signal->rate : 0, -signal::kFrequencyBits);
  const double step = input.scale();
  std::vector<WaveReading> real;
  for (size_t i = 0; i < readings.ends.size(); ++i) {
    const signal::MeterReading& one = readings.values[i];
    real.push_back({readings.ends[i], one.band, one.frequency * hertz_in_step, one.amplitude * step,
                    (one.mean - input.zero_point) * step});
  }
  return real;
}

std::optional<MeterCost> profile_meter(const Model& model, const Firmware& firmware, const std::vector<Bytes>& runs) {
  const std::optional<MeterPlan> plan = plan_meter(model);
  if (!plan) return std::nullopt;
  const StreamNames names{"meter", "meter_reset", "meter_push", "meter_reading", sizeof(signal::MeterReading)};
  const Image image(model, firmware, {}, names);
  Device device(image.elf(), firmware.board);
  MeterCost result;
  FormCost& cost = result.cost;
  cost.flash_bytes = image.flash_bytes({names.reset, names.push, names.output});
  cost.state_bytes = round_up<int64_t>(plan->bytes + firmware.stream_bytes, 8);
  // As for the streaming form, the first window only fills the histories, so it does not count.
  const size_t first_window = model.graph.input().bytes();
  int64_t samples = 0;
  for (const std::span<const std::byte> run : runs) {
    if (run.size() <= first_window) continue;
    device.reset_stream();
    Bytes given = device.push(run.first(first_window)).outputs;
    const Device::Answer answer = device.push(run.subspan(first_window));
    given.insert(given.end(), answer.outputs.begin(), answer.outputs.end());
    const Readings expected = readings_on_host(model, run);
    if (given != to_bytes(expected.values)) {
      fail(
          "the firmware is wrong: its meter's readings on the emulator differ from the host's. This is a fault in "
          "Smidge or in the cross compiler");
    }
    result.verified_readings += std::ssize(expected.values);
    cost.add(answer.cost);
    samples += answer.cost.calls;
  }
  cost.cycles /= std::max<int64_t>(samples, 1);
  cost.wait_cycles /= std::max<int64_t>(samples, 1);
  return result;
}

std::vector<Bytes> waves_for_meter(const Model& model) {
  std::vector<Bytes> runs;
  Random random(1);
  for (size_t i = 0; model.signal && i < model.signal->band_edges.size(); i += 2) {
    const Signal& signal = *model.signal;
    const double angle = std::numbers::pi * (signal.band_edges[i] + signal.band_edges[i + 1]) / signal.rate;
    std::vector<double> wave(model.window() + 2 * static_cast<size_t>(signal.fit_span));
    for (int n = 0; n < std::ssize(wave); ++n) wave[n] = 1000 * std::sin(angle * n) + 200 * random.normal();
    runs.push_back(from_doubles(model.graph.input().type, wave));
  }
  return runs;
}

}  // namespace smidge
