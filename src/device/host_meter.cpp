#include "device/host_meter.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"

namespace smidge {
namespace {

MeterPlan required_plan(const Model& model) {
  std::optional<MeterPlan> plan = plan_meter(model);
  if (!plan) fail("the model measures no waves; build an integer one with [data.fundamental]");
  return std::move(*plan);
}

}  // namespace

template <class Work>
auto HostMeter::with_meter(Work work) {
  if (type_ == Type::kInt16) return work(reinterpret_cast<signal::Meter<int16_t>*>(memory_.data()));
  return work(reinterpret_cast<signal::Meter<int32_t>*>(memory_.data()));
}

HostMeter::HostMeter(const Model& model)
    : type_(model.graph.input().type), plan_(required_plan(model)), memory_(plan_.bytes / sizeof(int64_t)) {
  reset();
}

void HostMeter::reset() {
  std::ranges::fill(memory_, 0);
  with_meter([]<class T>(signal::Meter<T>* meter) { new (meter) signal::Meter<T>(); });
}

const signal::MeterReading* HostMeter::push(const std::byte* sample, const int16_t* logits) {
  return with_meter([&]<class T>(signal::Meter<T>* meter) -> const signal::MeterReading* {
    T value = 0;
    std::memcpy(&value, sample, sizeof value);
    return meter->push(plan_.shape, plan_.bands.data(), value, logits) ? &meter->reading() : nullptr;
  });
}

WaveReading in_real_units(const Model& model, const signal::MeterReading& reading, size_t end) {
  const Tensor& input = model.graph.input();
  const double hertz_in_step = std::ldexp(model.signal ? model.signal->rate : 0, -signal::kFrequencyBits);
  const double step = input.scale();
  return {end, reading.band, reading.frequency * hertz_in_step, reading.amplitude * step,
          (reading.mean - input.zero_point) * step};
}

}  // namespace smidge
