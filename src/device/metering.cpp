#include "device/metering.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/random.h"
#include "compile/meter.h"
#include "device/device.h"
#include "device/host_meter.h"
#include "graph/executor.h"
#include "train/metrics.h"

namespace smidge {
namespace {

struct Readings {
  std::vector<size_t> ends;
  std::vector<signal::MeterReading> values;
};

Readings readings_on_host(const Model& model, std::span<const std::byte> samples) {
  HostMeter meter(model);
  Executor classifier(model.graph);
  std::vector<int16_t> logits(model.graph.output().count());
  const size_t window = model.window();
  const size_t hop = model.signal ? model.signal->hop : 1;
  const size_t width = size_of(model.graph.input().type);
  Readings readings;
  for (size_t end = 1; end <= samples.size() / width; ++end) {
    const bool decides = end >= window && (end - window) % hop == 0;
    if (decides)
      classifier.run_case(samples.subspan((end - window) * width, window * width),
                          std::as_writable_bytes(std::span(logits)));
    if (const auto* reading = meter.push(&samples[(end - 1) * width], decides ? logits.data() : nullptr)) {
      readings.ends.push_back(end);
      readings.values.push_back(*reading);
    }
  }
  return readings;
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
  std::vector<WaveReading> real(readings.ends.size());
  for (size_t i = 0; i < real.size(); ++i) real[i] = in_real_units(model, readings.values[i], readings.ends[i]);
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
