#include "forecast/replay.h"

#include "forecast/real.h"

namespace smidge::forecast {
namespace {

template <class Word>
void take_forecasts(const Learner& learner, std::vector<Word>& state, float* forecasts) {
  const learn::Forecaster forecaster = learner.view();
  for (int32_t i = 0; i < forecaster.output_count; ++i) {
    const auto counts = static_cast<double>(learn::part_at<learn::Head>(&state[forecaster.head_at(i)]).forecast);
    if (counts != learn::kMissing)
      forecasts[i] = static_cast<float>(counts * learner.steps[learner.outputs[i].channel]);
  }
}

}  // namespace

Replay replay(const Learner& learner, const Station& station, size_t first, size_t tested) {
  const std::vector<int16_t> readings = learner.readings_of(station);
  const size_t inputs = learner.view().network.inputs;
  Replay result;
  result.forecasts.assign(station.times.size() * learner.outputs.size(), NAN);
  result.inputs.resize(station.times.size() * inputs);
  State& state = result.last = result.before_test = learner.start();
  const auto* scalers = &learn::part_at<learn::Scaler>(&state[learn::kClockWords]);
  for (size_t row = first; row < station.times.size(); ++row) {
    push_row(learner, state, station.times[row], &readings[row * learner.channels.size()]);
    take_forecasts(learner, state, &result.forecasts[row * learner.outputs.size()]);
    for (size_t i = 0; i < inputs; ++i) result.inputs[row * inputs + i] = static_cast<int16_t>(scalers[i].value);
    if (row + 1 == tested) result.before_test = state;
  }
  return result;
}

Forecasts replay_in_reals(const Learner& learner, const Station& station) {
  const std::vector<int16_t> readings = learner.readings_of(station);
  const learn::Forecaster forecaster = learner.view();
  std::vector<Real> state(forecaster.words());
  learn::reset(forecaster, state.data(), learner.seed);
  Forecasts forecasts(station.times.size() * learner.outputs.size(), NAN);
  for (size_t row = 0; row < station.times.size(); ++row) {
    learn::push(forecaster, state.data(), static_cast<uint32_t>(station.times[row]),
                &readings[row * learner.channels.size()]);
    take_forecasts(learner, state, &forecasts[row * learner.outputs.size()]);
  }
  return forecasts;
}

}  // namespace smidge::forecast
