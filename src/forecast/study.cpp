#include "forecast/study.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/progress.h"
#include "forecast/offline.h"

namespace smidge::forecast {
namespace {

constexpr int64_t kSpans = 48;

struct StationRun {
  size_t tested = 0;  // the first row of the test
  Replay local;
  Forecasts pooled;
  Forecasts in_reals;
};

void choose_times(const ForecastProject& project, Study& study) {
  std::vector<int64_t> times;
  for (const Station& station : study.logs.stations)
    times.insert(times.end(), station.times.begin(), station.times.end());
  std::ranges::sort(times);
  study.first_time = times.front();
  study.test_time = times[static_cast<size_t>((1 - project.split.test) * static_cast<double>(times.size() - 1))];
  if (project.test_from) {
    const double time = std::ceil(*project.test_from / study.logs.period - 1e-3);
    if (!(time > static_cast<double>(times.front()) && time < static_cast<double>(times.back())))
      fail("test_from is not within the logs' times; change it under [split], or give test = \"20 %\" instead");
    study.test_time = static_cast<int64_t>(time);
  }
  // A span starts where the test does.
  study.span = (times.back() - times.front()) / kSpans + 1;
  study.first_span = study.test_time - divide_up(study.test_time - study.first_time, study.span) * study.span;
}

// Calls visit(row, later row, example) for each row that can be scored.
template <class Visit>
void for_each_example(const Study& study, const Station& station, const StationRun& run, size_t output, Visit visit) {
  const learn::Output& shape = study.learner.outputs[output];
  const size_t inputs = study.learner.view().network.inputs;
  const std::vector<int64_t> later = station.rows_after(shape.horizon);
  for (size_t row = 0; row < later.size(); ++row) {
    if (later[row] < 0) continue;
    const Example example{&run.local.inputs[row * inputs], study.logs.at(station, row, shape.channel),
                          study.logs.at(station, later[row], shape.channel)};
    if (!std::isnan(example.label - example.reading)) visit(row, static_cast<size_t>(later[row]), example);
  }
}

// `ends` says where each station's examples end.
void score_output(Study& study, const std::vector<StationRun>& runs, size_t output, std::span<const Example> examples,
                  const std::vector<size_t>& ends) {
  const int inputs = study.learner.view().network.inputs;
  OutputScores& scores = study.outputs[output];
  scores.by_station.resize(runs.size());
  const Ridge pooled(examples, inputs);
  for (size_t i = 0; i < runs.size(); ++i) {
    const Station& station = study.logs.stations[i];
    const StationRun& run = runs[i];
    const Ridge local(examples.first(ends[i]).subspan(i == 0 ? 0 : ends[i - 1]), inputs);
    for_each_example(study, station, run, output, [&](size_t row, size_t /*later*/, const Example& example) {
      const size_t at = row * study.outputs.size() + output;
      const bool is_tested = row >= run.tested;
      const std::array<float, kMethods> forecasts = {run.local.forecasts[at],
                                                     run.pooled[at],
                                                     run.in_reals[at],
                                                     is_tested ? local.forecast(example.inputs, example.reading) : NAN,
                                                     is_tested ? pooled.forecast(example.inputs, example.reading) : NAN,
                                                     example.reading};
      const auto add_to = [&](Errors& errors) {
        for (size_t method = 0; method < kMethods; ++method)
          errors.squares[method] += std::pow(static_cast<double>(forecasts[method]) - example.label, 2);
        ++errors.count;
      };
      const size_t span = (station.times[row] - study.first_span) / study.span;
      if (span >= scores.by_span.size()) scores.by_span.resize(span + 1);
      add_to(scores.by_span[span]);
      if (!is_tested) return;
      add_to(scores.tested);
      add_to(scores.by_station[i]);
    });
    State last = run.local.last;
    scores.fresh_starts += head_of(study.learner.view(), last, output).fresh_starts;
  }
  if (scores.tested.count == 0) {
    const learn::Output& shape = study.learner.outputs[output];
    fail("the test has no two readings of {} that are {} apart; give longer logs, a larger test or a shorter horizon",
         study.logs.channels[shape.channel], study.learner.length_text(shape.horizon));
  }
}

int64_t count_clipped(const Study& study) {
  int64_t count = 0;
  const std::vector<double>& steps = study.learner.steps;
  for (const Station& station : study.logs.stations) {
    for (size_t i = 0; i < station.values.size(); ++i)
      count += std::abs(station.values[i]) > (INT16_MAX + 0.5) * steps[i % steps.size()] ? 1 : 0;
  }
  return count;
}

}  // namespace

Study run_study(const ForecastProject& project) {
  Study study;
  study.logs = obtain_logs(project);
  study.learner = design_learner(project, study.logs);
  study.clipped = count_clipped(study);
  choose_times(project, study);
  const std::vector<Station>& stations = study.logs.stations;
  const size_t outputs = study.learner.outputs.size();
  Progress progress("Replaying", 2 * stations.size() + 1);

  std::vector<StationRun> runs(stations.size());
  take_in_turn(runs.size(), [&](size_t i) {
    const std::vector<int64_t>& times = stations[i].times;
    runs[i].tested = std::ranges::find_if(times, [&](int64_t time) { return time >= study.test_time; }) - times.begin();
    runs[i].local = replay(study.learner, stations[i], 0, runs[i].tested);
    runs[i].in_reals = replay_in_reals(study.learner, stations[i]);
    progress.advance();
  });

  // What is fitted on the host sees no label from the test.
  std::vector<std::vector<Example>> examples(outputs);
  std::vector<std::vector<size_t>> ends(outputs);
  for (size_t output = 0; output < outputs; ++output) {
    for (size_t i = 0; i < runs.size(); ++i) {
      for_each_example(study, stations[i], runs[i], output, [&](size_t /*row*/, size_t later, const Example& example) {
        if (later < runs[i].tested) examples[output].push_back(example);
      });
      ends[output].push_back(examples[output].size());
    }
  }
  const StationRun& longest = *std::ranges::max_element(runs, {}, &StationRun::tested);
  Learner trained = study.learner;
  study.trained = trained.trained = train_on_host(study.learner, examples, longest.local.before_test, project.epochs);
  progress.advance();
  take_in_turn(runs.size(), [&](size_t i) {
    runs[i].pooled = replay(trained, stations[i], runs[i].tested, runs[i].tested).forecasts;
    progress.advance();
  });

  study.outputs.resize(outputs);
  take_in_turn(outputs, [&](size_t output) { score_output(study, runs, output, examples[output], ends[output]); });
  return study;
}

}  // namespace smidge::forecast
