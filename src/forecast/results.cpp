#include "forecast/results.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "data/clock_time.h"
#include "project/page.h"

namespace smidge::forecast {
namespace {

constexpr std::array<const char*, kMethods> kMethodKeys = {"local",       "pooled",       "local_float",
                                                           "ridge_local", "ridge_pooled", "persistence"};
constexpr std::array<const char*, kMethods> kMethodTitles = {"Local",       "Pooled",       "Local, float",
                                                             "Local ridge", "Pooled ridge", "No change"};

std::string title_of(const Study& study, size_t output) {
  const learn::Output& shape = study.learner.outputs[output];
  return fmt::format("{} in {}", study.logs.channels[shape.channel], study.learner.length_text(shape.horizon));
}

// A date, if the logs' clock looks like one that counts from 1970.
std::string time_text(const Study& study, int64_t time) {
  const double seconds = static_cast<double>(time) * study.logs.period;
  if (seconds < 1e8 || seconds > 1e10) return fmt::format("sample {}", with_commas(time - study.first_time));
  return ClockTime{seconds, std::nullopt}.text().substr(0, 16);
}

Json errors_json(const Errors& errors) {
  Json json = {{"count", errors.count}};
  for (size_t method = 0; method < kMethods; ++method) json[kMethodKeys[method]] = errors.rmse(Method(method));
  return json;
}

Texts errors_row(const std::string& title, const Errors& errors) {
  Texts row = {title};
  for (size_t method = 0; method < kMethods; ++method)
    row.push_back(errors.count > 0 ? fmt::format("{:#.4g}", errors.rmse(Method(method))) : "-");
  row.push_back(with_commas(errors.count));
  return row;
}

Texts errors_heading(const std::string& title) {
  Texts row = {title};
  row.insert(row.end(), kMethodTitles.begin(), kMethodTitles.end());
  row.emplace_back("Forecasts");
  return row;
}

// Errors differ with the season far more than between methods, so each is shown against that of "no change".
page::Block chart_of(const Study& study, const OutputScores& scores) {
  const bool in_days = study.logs.period * static_cast<double>(study.span) >= 3600;
  const double width = static_cast<double>(study.span) * (in_days ? study.logs.period / 86400 : 1);
  std::vector<page::Series> lines;
  for (const auto& [method, colour] : {std::pair(kPersistence, "faint"), std::pair(kPooledRidge, "bad"),
                                       std::pair(kPooled, "ink"), std::pair(kLocal, "good")}) {
    page::Series& line = lines.emplace_back(page::Series{kMethodTitles[method], colour, {}});
    for (size_t i = 0; i < scores.by_span.size(); ++i) {
      const Errors& errors = scores.by_span[i];
      const double share = 100 * errors.rmse(method) / errors.rmse(kPersistence);
      line.points.emplace_back((static_cast<double>(i) + 0.5) * width, std::isfinite(share) ? share : NAN);
    }
  }
  return page::chart(in_days ? "Days" : "Samples", "RMSE, % of no change", lines);
}

}  // namespace

Rows score_rows(const Study& study) {
  Rows rows = {errors_heading("RMSE")};
  for (size_t i = 0; i < study.outputs.size(); ++i)
    rows.push_back(errors_row(title_of(study, i), study.outputs[i].tested));
  return rows;
}

Json results_json(const Results& results) {
  const Study& study = results.study;
  const Learner& learner = study.learner;
  Json json = {{"version", kReportFormatVersion},
               {"task", "forecast"},
               {"simulated", study.logs.is_simulated},
               {"start", results.shipped == kPooled ? "trained" : "untrained"},
               {"period", learner.period},
               {"test_from", time_text(study, study.test_time)},
               {"target", learner.channels[learner.outputs[0].channel]}};
  for (size_t i = 0; i < study.outputs.size(); ++i) {
    const learn::Output& shape = learner.outputs[i];
    const OutputScores& scores = study.outputs[i];
    if (shape.channel == learner.outputs[0].channel) {
      json["horizons"].push_back(shape.horizon);
      json["rmse"].push_back(scores.tested.rmse(results.shipped));
      for (size_t method = 0; method < kMethods; ++method)
        json[fmt::format("{}_rmse", kMethodKeys[method])].push_back(scores.tested.rmse(Method(method)));
    }
  }
  for (size_t i = 0; i < study.outputs.size(); ++i) {
    const OutputScores& scores = study.outputs[i];
    Json entry = {{"target", learner.channels[learner.outputs[i].channel]},
                  {"horizon", learner.outputs[i].horizon},
                  {"test", errors_json(scores.tested)},
                  {"fresh_starts", scores.fresh_starts}};
    for (size_t station = 0; station < scores.by_station.size(); ++station) {
      entry["stations"].push_back(errors_json(scores.by_station[station]));
      entry["stations"].back()["name"] = study.logs.stations[station].name;
    }
    for (int64_t span = 0; span < std::ssize(scores.by_span); ++span) {
      entry["over_time"].push_back(errors_json(scores.by_span[span]));
      entry["over_time"].back()["from"] =
          time_text(study, std::max(study.first_time, study.first_span + span * study.span));
    }
    json["forecasts"].push_back(std::move(entry));
  }
  for (size_t i = 0; i < learner.channels.size(); ++i)
    json["readings"].push_back({{"name", learner.channels[i]}, {"step", learner.steps[i]}});
  json.update({{"inputs", learner.view().network.inputs},
               {"neurons", learner.neurons},
               {"clipped_readings", study.clipped},
               {"table_segments", learner.table.segments.size()},
               {"table_error", learner.table.error}});
  if (const std::optional<Verified>& verified = results.verified) {
    json["core"] = verified->profile.board.core.name;
    json.update(report_of(verified->profile.whole, verified->profile.board));
    json.update({{"ring_bytes", verified->ring_bytes},
                 {"saving_flash_bytes", verified->saving_flash_bytes},
                 {"verified_steps", verified->steps}});
    if (verified->profile.board.core.is_timed()) json["most_cycles"] = verified->profile.whole.longest_call;
  }
  return json;
}

Summary results_summary(const Results& results) {
  const Study& study = results.study;
  const Learner& learner = study.learner;
  int64_t rows = 0;
  for (const Station& station : study.logs.stations) rows += std::ssize(station.times);
  const size_t stations = study.logs.stations.size();
  Summary lines = {
      {"Logs", fmt::format("{} {}station{}, {} rows of {}, tested from {}", stations,
                           study.logs.is_simulated ? "simulated " : "", stations == 1 ? "" : "s", with_commas(rows),
                           learner.length_text(1), time_text(study, study.test_time))},
      {"Learner", fmt::format("a net of {}-{}-1 for each forecast; a table of {} segments, within {:.3f} %",
                              learner.view().network.inputs, learner.neurons, learner.table.segments.size(),
                              100 * learner.table.error)},
      {"Local", "starts untrained at each station's first row"},
      {"Pooled", "is trained on the host on all stations before the test, and then learns at each"}};
  if (study.clipped > 0) {
    lines.emplace_back("Clipped", fmt::format("{} readings were beyond 16 bits; steps under [model] sets their size",
                                              with_commas(study.clipped)));
  }
  if (const std::optional<Verified>& verified = results.verified) {
    lines.emplace_back("Firmware", fmt::format("the {} learner, equal to the host's over {} steps on the emulator",
                                               kMethodKeys[results.shipped], with_commas(verified->steps)));
    for (auto& [name, value] : summary_of(verified->profile)) {
      if (name == "RAM") value += fmt::format(" and {} of rings", format_bytes(verified->ring_bytes));
      if (name == "Flash") value += fmt::format(", and {} to save", format_bytes(verified->saving_flash_bytes));
      if (name != "Verified") lines.emplace_back(name, value);
    }
  }
  return lines;
}

std::string results_page(const Results& results) {
  const Study& study = results.study;
  std::vector<page::Section> sections = {
      {"Errors in the test", "Each forecast was made before its label was seen.", {page::table(score_rows(study))}}};
  for (size_t i = 0; i < study.outputs.size(); ++i) {
    Rows rows = {errors_heading("Station")};
    for (size_t station = 0; station < study.logs.stations.size(); ++station)
      rows.push_back(errors_row(study.logs.stations[station].name, study.outputs[i].by_station[station]));
    sections.push_back({title_of(study, i),
                        "Over time, and by station in the test. What is fitted on the host starts with the test.",
                        {chart_of(study, study.outputs[i]), page::table(rows)}});
  }
  return page::html("Forecasts", results_summary(results), sections);
}

}  // namespace smidge::forecast
