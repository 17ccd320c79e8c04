#include "project/data_settings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "data/anomalies.h"
#include "data/names.h"
#include "data/wave_logs.h"
#include "project/fundamental_labels.h"

namespace smidge {
namespace {

using Value = const SettingValue&;

// The keys of ReadSettings, listed once for reading, writing and the docs.
template <class T>
struct Key {
  const char* name;
  T ReadSettings::*member;
  const char* usual;
  const char* help;
  void (*check)(std::string_view) = nullptr;  // fails while the line is known
};

void check_length(std::string_view text) { parse_duration(text); }

void check_decimal(std::string_view text) {
  if (text != "." && text != ",") fail("it must be \".\" or \",\"");
}

constexpr std::array kRates = {
    Key<double>{"rate", &ReadSettings::rate, "the files' own",
                "[Samples a second](data.md#rates-and-gaps). It wins over timestamps, and sound is resampled to it"},
    Key<double>{"default_rate", &ReadSettings::default_rate, "", "That of files that state none"},
    Key<double>{"resample", &ReadSettings::resample, "", "The rate that the model works at"}};

constexpr std::array kLists = {
    Key<Texts>{"files", &ReadSettings::files, "all",
               "Patterns of the [files to read](data.md#choosing-files-and-channels)"},
    Key<Texts>{"exclude", &ReadSettings::exclude, "", "Patterns of files to leave out"},
    Key<Texts>{"join", &ReadSettings::join, "", "Parts of the names of files that hold more channels of one recording"},
    Key<Texts>{"channels", &ReadSettings::channels, "all", "Names, patterns, numbers from 1, or ranges"},
    Key<Texts>{"columns", &ReadSettings::columns, "", "Names for a [table](tables.md) that has no header"},
    Key<Texts>{"time", &ReadSettings::time, "worked out", "The columns of its clock, or `\"none\"`"},
    Key<Texts>{"missing", &ReadSettings::missing, "", "Values that stand for a missing one"},
    Key<Texts>{"normal", &ReadSettings::normal, "by name", "The healthy classes, for [anomalies](anomalies.md)"},
    Key<Texts>{"label_header", &ReadSettings::label_header, "",
               "Names for the columns of a [list of labels](labels.md#a-list) that has no header"}};

constexpr std::array kTexts = {
    Key<std::string>{"time_format", &ReadSettings::time_format, "worked out", "Of its [timestamps](tables.md)"},
    Key<std::string>{"decimal", &ReadSettings::decimal, "worked out", "`\".\"` or `\",\"`", check_decimal},
    Key<std::string>{"gap", &ReadSettings::gap, "worked out", "The longest step of the clock that is no gap",
                     check_length},
    Key<std::string>{"fill", &ReadSettings::fill, "", "The longest gap in which the last values are repeated",
                     check_length},
    Key<std::string>{"names", &ReadSettings::names, "",
                     "A [pattern](labels.md#names) that takes labels and groups from file names", check_name_pattern},
    Key<std::string>{"label_column", &ReadSettings::label_column, "`label`",
                     "The [column](labels.md#a-column) of the labels"},
    Key<std::string>{"group_column", &ReadSettings::group_column, "", "The column of the groups"},
    Key<std::string>{"point_length", &ReadSettings::point_length, "the window",
                     "The signal around a label whose start equals its end", check_length},
    Key<std::string>{"unlabelled", &ReadSettings::unlabelled, "", "A class for all that no label covers"}};

std::string duration(Value value) {
  check_length(value.text());
  return value.text();
}

SimulationSettings read_simulation(Value table) {
  SimulationSettings settings;
  if (!table.is_table()) {
    settings.name = find_simulator(table.text()).name;
    return settings;
  }
  // The name comes first, since it says which other keys there are.
  table.for_each([&](const std::string& key, Value value) {
    if (key == "name") settings.name = find_simulator(value.text()).name;
  });
  if (settings.name.empty()) fail("it needs the name of a simulator; smidge simulate --help lists them");
  SettingValue::Setters setters = {{"name", [](Value) {}},
                                   {"seed", [&](Value value) { settings.seed = value.integer(0, INT64_MAX); }}};
  for (const SimulatorKey& key : find_simulator(settings.name).keys)
    setters[key.name] = [&](Value value) { settings.given[key.name] = key.parse(value.text()); };
  table.apply(setters);
  return settings;
}

AntennaArray read_array(Value table) {
  AntennaArray array{.spacing = 0};
  table.apply({
      {"shape", [&](Value value) { array.shape = choose(value.text(), ArrayShape::kLinear, "shape"); }},
      {"spacing", [&](Value value) { array.spacing = value.number(0.01, 10); }},
      {"heading", [&](Value value) { array.heading = value.number(-360, 360); }},
      {"realign", [&](Value value) { array.realign = value.flag(); }},
      {"resteer", [&](Value value) { array.resteer = value.flag(); }},
  });
  if (array.spacing == 0) fail("it needs the spacing of neighbouring antennas, in wavelengths");
  return array;
}

void read_classes(Value value, ReadSettings& reading) {
  if (value.is_table()) {
    value.for_each([&](const std::string& label, Value name) { reading.classes.emplace_back(label, name.text()); });
  } else {
    for (const std::string& label : value.texts()) reading.classes.emplace_back(label, label);
  }
}

void write_reading(const ReadSettings& reading, SettingsWriter& out) {
  for (const auto& key : kRates)
    out.plain(key.name, fmt::format("\"{} Hz\"", reading.*key.member), reading.*key.member > 0);
  for (const auto& key : kLists) out.list(key.name, reading.*key.member);
  for (const auto& key : kTexts) out.quoted(key.name, reading.*key.member);
  out.plain("resolution", reading.resolution, reading.resolution > 0);
  Texts classes;
  for (const auto& [label, name] : reading.classes)
    classes.push_back(quote_setting(label) + " = " + quote_setting(name));
  out.plain("classes", fmt::format("{{ {} }}", fmt::join(classes, ", ")), !classes.empty());
  out.plain("fundamental", literal_of(reading.fundamental), !reading.fundamental.edges.empty());
}

void write_groups(const ReadSettings& reading, SettingsWriter& out) {
  out.list("test_groups", reading.test_groups);
  out.list("validation_groups", reading.validation_groups);
}

Dataset simulate_dataset(DataSettings& data, Task task) {
  if (!data.simulation) fail("the project needs a path, or a simulator, under [data]");
  Simulation simulation = simulate(*data.simulation);
  if (data.reading.rate != 0 && data.reading.rate != simulation.rate) {
    fail("the rate is given as {} Hz, but the simulator samples at {} Hz", data.reading.rate, simulation.rate);
  }
  data.reading.rate = simulation.rate;
  data.units = simulation.units;
  if (!data.array) data.array = simulation.array;
  if ((data.reading.resample == 0 || data.reading.resample == simulation.rate) && data.reading.channels.empty()) {
    return make_dataset(simulation.labels, std::move(simulation.recordings), task, simulation.rate);
  }
  // Through files, so that every setting means what it does for real recordings.
  const TemporaryFolder folder;
  write_files(folder.path(), files_of(simulation));
  Dataset dataset = load_dataset(folder.path(), task, data.reading);
  for (Recording& recording : dataset.recordings) recording.path = recording.path.lexically_relative(folder.path());
  return dataset;
}

Dataset derive_dataset(DataSettings& data, Task task) {
  if (task != Task::kClassification) fail("[data.fundamental] makes classes, so the task must be classification");
  if (!data.path.empty()) data.reading = for_wave_logs(data.path, data.reading);
  Dataset dataset =
      data.path.empty() ? simulate_dataset(data, task) : load_dataset(data.path, task, data.reading, false);
  require_rate(dataset, "a fit of the fundamental");
  const FundamentalSettings& settings = data.reading.fundamental;
  if (!data.window) data.window = fmt::format("{} samples", span_of(settings, dataset.rate));
  constexpr size_t kFewestFits = 20;  // with fewer, a band cannot be both learnt and tested
  label_by_fundamental(dataset, settings, parse_duration(*data.window).samples(dataset.rate), kFewestFits);
  check_groups(dataset, data.reading);
  data.rate = dataset.rate;
  return dataset;
}

}  // namespace

void read_data_table(const SettingValue& table, const Path& folder, DataSettings& data) {
  ReadSettings& reading = data.reading;
  SettingValue::Setters setters = {
      {"path",
       {"", "A [recording](data.md), or a [folder or labels file](labels.md), from the project file's folder",
        [&](Value value) { data.path = (folder / value.text()).lexically_normal(); }}},
      {"simulate",
       {"",
        "Used if there is no path: a simulator's name, or a table of `name`, `seed` and its own keys, which `smidge "
        "simulate NAME --help` lists",
        [&](Value value) { data.simulation = read_simulation(value); }}},
      {"window",
       {"[chosen](data.md#windows)", "The signal behind each decision",
        [&](Value value) { data.window = duration(value); }}},
      {"hop",
       {"about half a window", "From one decision to the next", [&](Value value) { data.hop = duration(value); }}},
      {"overlap",
       {"", "The same as a share of the window, such as `\"75 %\"`",
        [&](Value value) { data.overlap = parse_share(value.text()); }}},
      {"units", {"", "Text for the firmware's header", [&](Value value) { data.units = value.text(); }}},
      {"array",
       {"", "The [antennas](directions.md) that the channels come from",
        [&](Value value) { data.array = read_array(value); }}},
      {"resolution",
       {"", "Degrees in each class of [angles](directions.md#angles)",
        [&](Value value) { reading.resolution = value.number(0.5, 180); }}},
      {"fundamental",
       {"",
        "[Labels from the data itself](waves.md#labels-from-the-data): the band of each stretch's fundamental "
        "frequency",
        [&](Value value) { reading.fundamental = read_fundamental(value); }}},
      {"classes",
       {"all", "The [labels](labels.md) to keep, or to rename and merge",
        [&](Value value) { read_classes(value, reading); }}},
  };
  for (const auto& key : kRates)
    setters[key.name] = {key.usual, key.help, [&](Value value) { reading.*key.member = parse_rate(value.text()); }};
  for (const auto& key : kLists)
    setters[key.name] = {key.usual, key.help, [&](Value value) { reading.*key.member = value.one_or_more(); }};
  for (const auto& key : kTexts) {
    setters[key.name] = {key.usual, key.help, [&](Value value) {
                           if (key.check != nullptr) key.check(value.text());
                           reading.*key.member = value.text();
                         }};
  }
  table.apply(setters);
  if (data.hop && data.overlap) fail("give either hop or overlap, not both");
}

void read_split_table(const SettingValue& table, DataSettings& data) {
  table.apply({
      {"by",
       {"`auto`", "Or `recording`, `group` or `time`",
        [&](Value value) { data.split.by = choose(value.text(), SplitBy::kTime, "way to split"); }}},
      {"test", {"0.2", "The share of all the data", [&](Value value) { data.split.test = parse_share(value.text()); }}},
      {"validation",
       {"0.15", "The share of the rest", [&](Value value) { data.split.validation = parse_share(value.text()); }}},
      {"test_groups",
       {"", "The groups to test on, in place of a share",
        [&](Value value) { data.reading.test_groups = value.one_or_more(); }}},
      {"validation_groups",
       {"", "Likewise for validation", [&](Value value) { data.reading.validation_groups = value.one_or_more(); }}},
      {"folds", {"", "Also cross-validates, in this many", [&](Value value) { data.folds = value.count(2, 1000); }}},
  });
}

void write_data_tables(const DataSettings& data, const Path& folder, SettingsWriter& out) {
  out.table("data");
  out.quoted("path", path_from(folder, data.path));
  write_reading(data.reading, out);
  out.quoted("window", data.window.value_or(""));
  out.quoted("hop", data.hop.value_or(""));
  out.quoted("units", data.units);
  if (const std::optional<AntennaArray>& array = data.array) {
    out.plain("array",
              fmt::format(R"({{ shape = "{}", spacing = {}, heading = {}, resteer = {}, realign = {} }})",
                          name_of(array->shape), array->spacing, array->heading, array->resteer, array->realign));
  }
  out.table("split");
  out.quoted("by", name_of(data.split.by));
  out.plain("test", data.split.test);
  out.plain("validation", data.split.validation);
  write_groups(data.reading, out);
  out.plain("folds", data.folds, data.folds > 0);
}

Dataset obtain_dataset(DataSettings& data, Task task, bool needs_labels) {
  if (!data.reading.fundamental.edges.empty()) return derive_dataset(data, task);
  if (task == Task::kAnomaly) {
    Dataset dataset = obtain_dataset(data, Task::kClassification, false);
    data.reading.normal = mark_anomalies(dataset, data.reading.normal);
    return dataset;
  }
  if (data.reading.resolution > 0 && task != Task::kAngle) {
    if (task != Task::kClassification)
      fail("a resolution makes classes of angles, so the task cannot be {}", name_of(task));
    Dataset dataset = obtain_dataset(data, Task::kAngle, needs_labels);
    if (dataset.task == Task::kAngle) divide_into_sectors(dataset, data.reading.resolution);
    return dataset;
  }
  ReadSettings reading = data.reading;
  if (reading.point_length.empty()) reading.point_length = data.window.value_or("");
  Dataset dataset =
      data.path.empty() ? simulate_dataset(data, task) : load_dataset(data.path, task, reading, needs_labels);
  if (dataset.point_length > 0) data.reading.point_length = fmt::format("{} samples", dataset.point_length);
  check_groups(dataset, reading);
  if (data.array && needs_labels) {
    if (task != Task::kAngle)
      fail(
          R"(an array's labels are angles; set task = "angle" under [model], or a resolution in degrees under [data])");
    check_array(*data.array, dataset);
  }
  for (const std::optional<std::string>& length : {data.window, data.hop}) {
    if (needs_labels && length && parse_duration(*length).in_seconds)
      require_rate(dataset, fmt::format("a length of {}", *length));
  }
  data.rate = dataset.rate;
  return dataset;
}

Signal describe_signal(const DataSettings& data, const Dataset& dataset, int hop) {
  // A given rate is kept only if it corrected the files' own. Otherwise a file that states another is resampled.
  ReadSettings reading = data.reading;
  if (std::ranges::count(dataset.recordings, true, &Recording::rate_overruled) == 0) {
    const double given = std::exchange(reading.rate, 0);
    if (given > 0 || reading.default_rate == 0) reading.default_rate = given > 0 ? given : dataset.rate;
  }
  reading.resample = dataset.rate;
  SettingsWriter out;
  out.table("data");
  write_reading(reading, out);
  out.table("split");
  write_groups(reading, out);
  Signal signal{dataset.task, dataset.rate, hop, dataset.channel_names(), data.units, dataset.labels, out.text()};
  if (!reading.fundamental.edges.empty()) {
    signal.band_edges = edges_of(reading.fundamental, dataset.labels);
    signal.fit_span = span_of(reading.fundamental, dataset.rate);
  }
  return signal;
}

ReadSettings reading_of(const Signal& signal) {
  DataSettings data{.reading = {.default_rate = signal.rate, .resample = signal.rate}};
  read_settings(signal.reading, "the model's settings for reading", [&](Value root) {
    root.apply({{"data", [&](Value table) { read_data_table(table, "", data); }},
                {"split", [&](Value table) { read_split_table(table, data); }}});
  });
  return data.reading;
}

}  // namespace smidge
