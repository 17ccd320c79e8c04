#include "forecast/learner.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/units.h"
#include "data/names.h"

namespace smidge::forecast {
namespace {

constexpr size_t kMostOutputs = 32;

int samples_in(const std::string& length, double period) {
  const Duration duration = parse_duration(length);
  if (duration.in_seconds && period == 0)
    fail("{} needs the logs' rate, and they have no clock; set rate under [data], or count in samples", length);
  const double samples = duration.in_seconds ? duration.amount / period : duration.amount;
  if (samples < 0.99 || samples > 1e9 || std::abs(samples / std::round(samples) - 1) > 0.01) {
    fail("{} is {:.3g} samples, and must be a whole number from 1; change it, or set period under [model]", length,
         samples);
  }
  return static_cast<int>(std::lround(samples));
}

std::vector<float> values_in(const Logs& logs, size_t channel) {
  std::vector<float> values;
  for (const Station& station : logs.stations) {
    for (size_t row = 0; row < station.times.size(); ++row) {
      if (const float value = logs.at(station, row, channel); !std::isnan(value)) values.push_back(value);
    }
  }
  return values;
}

// The least power of ten that leaves room for twice what all but the rarest values reach.
double step_for(std::vector<float> values) {
  std::erase(values, 0.0F);
  if (values.empty()) return 1;
  for (float& value : values) value = std::abs(value);
  const auto rare = values.end() - 1 - std::ssize(values) / 1000;
  std::nth_element(values.begin(), rare, values.end());
  return std::pow(10, std::ceil(std::log10(2.0 * *rare / INT16_MAX)));
}

void add_change(Learner& learner, size_t channel, int samples) {
  const auto shift = static_cast<int>(std::lround(std::log2(samples)));
  learner.inputs.push_back(
      {static_cast<uint8_t>(channel), static_cast<uint8_t>(std::min(shift, learn::kLongestShift - 1))});
}

// Every channel's level comes first, so a channel's number is that of its level.
void choose_inputs(const ForecastProject& project, const std::vector<size_t>& targets, Learner& learner) {
  const size_t channels = learner.channels.size();
  for (size_t i = 0; i < channels; ++i) learner.inputs.push_back({static_cast<uint8_t>(i), learn::kLongestShift});
  if (project.changes) {
    for (const auto& [name, spans] : *project.changes) {
      for (const size_t channel : pick_by_name(learner.channels, {name}, "changes")) {
        for (const std::string& span : spans) add_change(learner, channel, samples_in(span, learner.period));
      }
    }
  } else {
    for (size_t channel = 0; channel < channels; ++channel) {
      const bool is_target = std::ranges::count(targets, channel) > 0;
      for (const int span : is_target ? std::vector{1, 2, 8, 32} : std::vector{1, 8})
        add_change(learner, channel, span);
    }
  }
  const bool sees_days = learner.period >= 1 && learner.period <= 8 * 3600;
  for (const std::string& cycle : project.cycles.value_or(sees_days ? Texts{"24 h"} : Texts())) {
    const Duration length = parse_duration(cycle);
    const double samples =
        length.in_seconds && learner.period > 0 ? length.amount / learner.period : samples_in(cycle, learner.period);
    if (samples < 2) fail("a cycle of {} is shorter than two samples; remove it", cycle);
    learner.cycles.push_back(static_cast<uint32_t>(std::llround(0x1p32 / samples)));
  }
  if (const int count = learner.view().network.inputs; count > learn::kMostInputs) {
    fail("the net would have {} inputs, and may have {}; list fewer channels under [data], or changes under [model]",
         count, learn::kMostInputs);
  }
}

// The labels of a long horizon overlap, so each holds less that is new: the rate falls, and judging takes longer.
learn::Output output_for(const ForecastProject& project, size_t channel, int horizon, bool is_proportional) {
  const double rate = project.learning_rate / std::pow(horizon, 0.75);
  const auto number = static_cast<int32_t>(channel);
  return {number, horizon, std::max(static_cast<int32_t>(std::lround(rate * 0x1p18)), 1), is_proportional ? number : -1,
          7 + static_cast<int32_t>(std::bit_width(static_cast<unsigned>(horizon))) / 2};
}

}  // namespace

learn::Forecaster Learner::view() const {
  return {{static_cast<int32_t>(inputs.size() + 2 * cycles.size()), neurons, table.view(), nullptr},
          inputs.data(),
          static_cast<int32_t>(cycles.size()),
          cycles.data(),
          static_cast<int32_t>(outputs.size()),
          outputs.data()};
}

State Learner::start() const {
  State state(view().words());
  learn::reset(view(), state.data(), seed);
  std::ranges::copy(trained, state.begin());
  return state;
}

std::vector<int16_t> Learner::readings_of(const Station& station) const {
  std::vector<int16_t> readings(station.values.size(), learn::kMissing);
  for (size_t i = 0; i < readings.size(); ++i) {
    if (std::isnan(station.values[i])) continue;
    const double counts = station.values[i] / steps[i % steps.size()];
    readings[i] = static_cast<int16_t>(std::lround(std::clamp<double>(counts, -INT16_MAX, INT16_MAX)));
  }
  return readings;
}

std::string Learner::length_text(int samples) const {
  const double seconds = samples * period;
  if (period == 0) return fmt::format("{} sample{}", samples, samples == 1 ? "" : "s");
  if (seconds >= 3600) return fmt::format("{:.4g} h", seconds / 3600);
  return seconds >= 60 ? fmt::format("{:.4g} min", seconds / 60) : fmt::format("{:.4g} s", seconds);
}

Learner design_learner(const ForecastProject& project, const Logs& logs) {
  if (project.targets.empty()) {
    fail("name the columns to forecast, with --forecast or targets under [model]; the logs have {}",
         fmt::join(logs.channels, ", "));
  }
  if (project.horizons.empty()) fail("horizons is empty; give one at least, such as \"1 h\"");
  Learner learner;
  learner.channels = logs.channels;
  learner.period = logs.period;
  learner.neurons = project.neurons;
  learner.table = fit_neuron_table(project.segments, project.unequal);
  learner.seed = static_cast<uint32_t>(project.train.seed);
  const std::vector<size_t> targets = pick_by_name(logs.channels, project.targets, "targets");
  choose_inputs(project, targets, learner);
  for (size_t i = 0; i < logs.channels.size(); ++i) learner.steps.push_back(step_for(values_in(logs, i)));
  for (const auto& [name, step] : project.steps) {
    for (const size_t channel : pick_by_name(logs.channels, {name}, "steps")) learner.steps[channel] = step;
  }
  if (const size_t count = targets.size() * project.horizons.size(); count > kMostOutputs)
    fail("there would be {} forecasts, and may be {}; list fewer targets or horizons", count, kMostOutputs);
  for (const size_t channel : targets) {
    const std::vector<float> values = values_in(logs, channel);
    if (values.empty()) fail("the logs hold no value of {}; forecast another column", logs.channels[channel]);
    const bool is_proportional = project.proportional.value_or(std::ranges::min(values) >= 0);
    for (const std::string& length : project.horizons) {
      const int horizon = samples_in(length, logs.period);
      if (horizon > learn::kLongestHorizon) {
        fail("a horizon of {} is {} samples, and may be {}; set a longer period under [model]", length, horizon,
             learn::kLongestHorizon);
      }
      learner.outputs.push_back(output_for(project, channel, horizon, is_proportional));
    }
  }
  return learner;
}

void push_row(const Learner& learner, State& state, int64_t time, const int16_t* readings) {
  learn::push(learner.view(), state.data(), static_cast<uint32_t>(time), readings);
}

}  // namespace smidge::forecast
