#include "forecast/logs.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "data/labels.h"
#include "data/names.h"
#include "data/survey.h"
#include "data/timed_rows.h"
#include "learn/network.h"

namespace smidge::forecast {
namespace {

std::vector<TimedRows> read_tables(const Path& path, const ReadSettings& settings) {
  if (!std::filesystem::exists(path)) fail("there is no file or folder {}", path.string());
  const std::vector<Path> files =
      std::filesystem::is_directory(path) ? list_files(path, settings).recordings : std::vector{path};
  if (files.empty()) fail("{} holds no logs; they are tables such as .csv files", path.string());
  // A value is held as read, on its station's grid and as a word, and its row has times and a forecast of each kind.
  constexpr int64_t kBytesForValue = 24;
  SampleBudget budget(kBytesForValue);
  budget.foresee(files, settings);
  std::vector<TimedRows> tables(files.size());
  take_in_turn(files.size(), [&](size_t i) {
    tables[i] = within(files[i].string(), [&] { return read_timed_rows(files[i], settings, budget); });
    Recording& rows = tables[i].rows;
    rows.path = files[i];
    if (tables[i].times.empty()) fail("{} holds no rows with a time; mend or exclude it", files[i].string());
    if (settings.rate > 0) rows.rate = settings.rate;
    if (rows.rate == 0) rows.rate = settings.default_rate;
  });
  for (const TimedRows& table : tables) {
    if (table.rows.rate == 0 && !table.rows.rate_doubt.empty())
      fail("{}: {}", table.rows.path.string(), table.rows.rate_doubt);
  }
  return tables;
}

// Gives every table the channels of all, since a column that is empty for a whole file is no channel of that file.
Texts unite_channels(std::vector<TimedRows>& tables) {
  Texts all;
  const auto place_of = [&](const std::string& name) {
    return std::ranges::find_if(all, [&](const std::string& known) { return same_channel(known, name); }) - all.begin();
  };
  for (TimedRows& table : tables) {
    Texts& names = table.rows.channel_names;
    while (std::ssize(names) < table.rows.channels) names.push_back(std::to_string(names.size() + 1));
    const size_t before = all.size();
    for (const std::string& name : names) {
      if (place_of(name) == std::ssize(all)) all.push_back(name);
      if (all.size() > learn::kMostInputs)
        fail("{} brings the columns to over {}; choose with channels under [data]", table.rows.path.string(),
             learn::kMostInputs);
    }
    if (before > 0 && all.size() == before + names.size())
      fail("{} shares no column with {}; exclude it under [data]", table.rows.path.string(),
           tables[0].rows.path.string());
  }
  for (TimedRows& table : tables) {
    Recording& rows = table.rows;
    std::vector<float> samples(table.times.size() * all.size(), NAN);
    for (int i = 0; i < rows.channels; ++i) {
      const size_t place = place_of(rows.channel_names[i]);
      for (size_t row = 0; row < table.times.size(); ++row)
        samples[row * all.size() + place] = rows.samples[row * rows.channels + i];
    }
    rows.samples = std::move(samples);
    rows.channels = static_cast<int>(all.size());
  }
  return all;
}

// The usual one among the files, unless the project gives one.
double period_of(const std::vector<TimedRows>& tables, double given) {
  std::vector<double> periods;
  for (const TimedRows& table : tables) {
    if (table.rows.rate > 0) {
      periods.push_back(1 / table.rows.rate);
    } else if (given > 0 || tables[0].rows.rate > 0 || tables.back().rows.rate > 0) {
      fail("{} has no clock, or too few rows to show its rate; exclude it, or set default_rate under [data]",
           table.rows.path.string());
    }
  }
  if (periods.empty()) return 0;
  std::ranges::sort(periods);
  const double own = periods[periods.size() / 2];
  if (given > 0 && given < 0.9 * own)
    fail("the period is {:g} s, but the logs have a row only every {:g} s; lengthen it", given, own);
  return given > 0 ? given : own;
}

// A row belongs to the period that it falls in, with half a row's time to spare for a clock that jitters.
void put_on_grid(TimedRows& table, double period) {
  const double scale = period > 0 ? 1 / (table.rows.rate * period) : 1;
  for (double& time : table.times) {
    time = std::floor(time * scale + std::min(scale, 1.0) / 2);
    if (!(std::abs(time) < 1e15)) fail("{} has a time that is out of range; mend the line", table.rows.path.string());
  }
}

Station join_tables(const std::string& name, const std::vector<const TimedRows*>& tables) {
  Station station{name, {}, {}};
  const size_t channels = tables[0]->rows.channels;
  std::vector<int> counts(channels);
  for (const TimedRows* table : tables) {
    for (size_t row = 0; row < table->times.size(); ++row) {
      const auto time = static_cast<int64_t>(table->times[row]);
      if (station.times.empty() || station.times.back() != time) {
        station.times.push_back(time);
        station.values.resize(station.values.size() + channels, NAN);
        counts.assign(channels, 0);
      }
      for (size_t i = 0; i < channels; ++i) {
        const float value = table->rows.samples[row * channels + i];
        float& mean = station.values[station.values.size() - channels + i];
        if (!std::isnan(value)) mean = counts[i]++ == 0 ? value : mean + (value - mean) / static_cast<float>(counts[i]);
      }
    }
  }
  return station;
}

// A station is a {group} of the names, or else a folder whose files follow one another in time, or else a file.
std::vector<Station> stations_of(const std::vector<TimedRows>& tables, const Path& root, const std::string& names) {
  std::map<std::string, std::vector<const TimedRows*>> groups;
  const bool is_named = names.find("{group}") != std::string::npos;
  for (const TimedRows& table : tables) {
    const Path& path = table.rows.path;
    const std::optional<NameFields> fields = is_named ? match_name(path, names) : std::nullopt;
    if (is_named && !fields) fail("{} does not match the names {}; rename or exclude it", path.string(), names);
    const Path folder = path == root ? "" : path.lexically_relative(root).parent_path();
    groups[fields ? fields->at("group") : folder.string()].push_back(&table);
  }
  std::vector<Station> stations;
  for (const auto& [name, listed] : groups) {
    std::vector<const TimedRows*> in_time = listed;
    std::ranges::stable_sort(in_time, {}, [](const TimedRows* table) { return table->times[0]; });
    const auto overlaps = [](const TimedRows* a, const TimedRows* b) { return b->times[0] < a->times.back(); };
    if (is_named || (listed.size() > 1 && std::ranges::adjacent_find(in_time, overlaps) == in_time.end())) {
      stations.push_back(join_tables(name.empty() ? listed[0]->rows.path.stem().string() : name, in_time));
      continue;
    }
    for (const TimedRows* table : listed) stations.push_back(join_tables(name / table->rows.path.stem(), {table}));
  }
  return stations;
}

Logs read_logs(const Path& path, const ForecastProject& project) {
  std::vector<TimedRows> tables = read_tables(path, project.reading);
  Logs logs;
  logs.channels = unite_channels(tables);
  std::vector<const Recording*> rows(tables.size());
  std::ranges::transform(tables, rows.begin(), [](const TimedRows& table) { return &table.rows; });
  if (const auto found = placeholder_in(rows); found && found->is_usual() && project.reading.missing.empty())
    fail("{} or give --missing={}, and if it is real, --missing=NA", found->remark(), found->value);
  logs.period = period_of(tables, project.period);
  for (TimedRows& table : tables) put_on_grid(table, logs.period);
  logs.stations = stations_of(tables, path, project.reading.names);
  return logs;
}

}  // namespace

std::vector<int64_t> Station::rows_after(int horizon) const {
  std::vector<int64_t> rows(times.size(), -1);
  for (size_t row = 0, later = 0; row < times.size(); ++row) {
    later = std::max(later, row);
    const int64_t due = times[row] + horizon;
    while (times[later] < due && later + 1 < times.size() && times[later + 1] > times[later]) ++later;
    if (times[later] == due) rows[row] = static_cast<int64_t>(later);
  }
  return rows;
}

Logs obtain_logs(const ForecastProject& project) {
  if (!project.path.empty()) return read_logs(project.path, project);
  if (!project.simulation) fail("the project needs logs; give --data, or a path or a simulator under [data]");
  // Through files, so that every setting means what it does for real logs.
  const TemporaryFolder folder;
  write_files(folder.path(), files_of(simulate(*project.simulation)));
  Logs logs = read_logs(folder.path(), project);
  logs.is_simulated = true;
  return logs;
}

}  // namespace smidge::forecast
