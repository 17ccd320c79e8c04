#include "project/project.h"

#include <algorithm>

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/units.h"

namespace smidge {
namespace {

using Value = const SettingValue&;

void read_model(Value table, Project& project) {
  table.apply({
      {"task",
       {"`classification`",
        "Or [`multilabel`](sound.md#several-species-at-once), `regression`, `angle`, `anomaly`, or `forecast`, which "
        "has [keys of its own](forecasts.md)",
        [&](Value value) {
          if (lower_case(value.text()) == "forecast") fail("a forecast is made by smidge learn or smidge build");
          project.task = choose(value.text(), kLastTask, "task");
        }}},
      {"detector",
       {"`mahalanobis`", "Or `autoencoder`, for [anomalies](anomalies.md)",
        [&](Value value) { project.detector.kind = choose(value.text(), Detector::kAutoencoder, "detector"); }}},
      {"false_alarms",
       {"1 %", "The share of normal windows that a detector may flag",
        [&](Value value) { project.detector.false_alarms = parse_share(value.text()); }}},
      {"none",
       {"`true` for sound", "Whether a classifier may answer [none](sound.md#none-and-thresholds)",
        [&](Value value) { project.none = value.flag(); }}},
      {"features",
       {"[chosen](features.md#the-default)", "Filters and [features](features.md) before the first layer",
        [&](Value value) { project.features = value.one_or_more(); }}},
      {"layers", {"chosen", "See [below](#layers)", [&](Value value) { project.layers = value.texts(); }}},
      {"precision",
       {"`auto`", "The [word length](quantization.md#word-lengths): `int8`, `int16`, `int32`, `float32` or `float64`",
        [&](Value value) { project.precision = choose(value.text(), kLastPrecision, "precision"); }}},
  });
}

void read_augmentation(Value table, Project& project) {
  SettingValue::Setters setters;
  for (const AugmentationKey& key : augmentation_keys())
    setters[key.name] = [&](Value value) { project.augmentation[key.name] = value.number(0, key.most); };
  table.apply(setters);
}

void read_train(Value table, const Path& folder, Project& project) {
  TrainSettings& train = project.train;
  table.apply({
      {"from",
       {"", "A model of which [all but the last layer is kept](retuning.md#on-the-host)",
        [&](Value value) { project.base = (folder / value.text()).lexically_normal(); }}},
      {"fine_tune",
       {"`true`", "[Tunes the integer model](sound.md#fine-tuning) if it falls short of the float one",
        [&](Value value) { project.fine_tune = value.flag(); }}},
      {"augment",
       {"`true`", "Whether sound gets its usual [augmentation](sound.md#augmentation)",
        [&](Value value) { project.usual_augmentation = value.flag(); }}},
      {"skip_silence",
       {"`true`", "For sound: [looks for the calls](sound.md#labels-for-whole-recordings) in each labelled recording",
        [&](Value value) { project.skips_silence = value.flag(); }}},
      {"epochs",
       {"10 to 200", "By default, enough for about 8,000 batches, or 2,000 of [sound](sound.md#training)",
        [&](Value value) { train.epochs = value.count(1, 1'000'000); }}},
      {"batch", {"32", "Windows in each step", [&](Value value) { train.batch = value.count(1, 65'536); }}},
      {"learning_rate",
       {"0.003", "Of Adam. Gradients are clipped to a norm of 5",
        [&](Value value) { train.learning_rate = value.number(1e-9, 1e3); }}},
      {"weight_decay",
       {"0.05", "Decoupled from the gradient", [&](Value value) { train.weight_decay = value.number(0, 10); }}},
      {"label_smoothing",
       {"0.1", "It also keeps confidence below 100 %",
        [&](Value value) { train.label_smoothing = value.number(0, 0.9); }}},
      {"jitter",
       {"3 for decibels that are not sound, or else 0",
        "The deviation of a random offset for each channel of each training window, in the units of the layers' input",
        [&](Value value) { train.jitter = value.number(0, 1e9); }}},
      {"schedule",
       {"`cosine`", "Or `constant`, or `plateau`, which halves the rate whenever validation stalls",
        [&](Value value) { train.schedule = choose(value.text(), RateSchedule::kPlateau, "schedule"); }}},
      {"balance_classes",
       {"`true`", "Weighs rare classes up", [&](Value value) { train.balance_classes = value.flag(); }}},
      {"refit",
       {"`true`", "Goes on from the best epoch with the validation data too, for at most a third of the epochs",
        [&](Value value) { train.refit = value.flag(); }}},
      {"patience",
       {"half the epochs", "Stops after this many without a better validation loss. The best epoch is kept",
        [&](Value value) { train.patience = value.count(1, 1'000'000); }}},
      {"seed",
       {"1", "The same seed gives the same bytes, on processors with the same vector instructions",
        [&](Value value) { train.seed = value.integer(0, INT64_MAX); }}},
  });
}

void read_target(Value table, Project& project) {
  table.apply({
      {"board",
       {"", "One of [the boards](boards.md)", [&](Value value) { project.board = find_board(value.text()).name; }}},
      {"core",
       {"`m4`", "A bare core, used if there is no board",
        [&](Value value) { project.core = bare_core(value.text()).core.name; }}},
      {"name",
       {"`model`", "Starts the firmware's file and function names",
        [&](Value value) { check_firmware_name(project.name = value.text()); }}},
      {"optimize",
       {"`balanced`", "Or [another goal](firmware.md#goals)",
        [&](Value value) { project.goal = choose(value.text(), Goal::kRam, "goal"); }}},
      {"tunable",
       {"`false`", "Lets the device [retune the last layer](retuning.md)",
        [&](Value value) { project.tunable = value.flag(); }}},
      {"max_flash",
       {"the board's", "Both forms of the model must fit, or of sound the streaming one",
        [&](Value value) { project.budget.flash_bytes = parse_bytes(value.text()); }}},
      {"max_ram",
       {"the board's", "Likewise. A kB is 1,024 bytes",
        [&](Value value) { project.budget.ram_bytes = parse_bytes(value.text()); }}},
  });
}

void write_lines(std::string_view key, const std::optional<Texts>& lines, SettingsWriter& out) {
  std::string text;
  for (const std::string& line : lines.value_or(Texts())) text += fmt::format("\n  {},", quote_setting(line));
  out.plain(key, text.empty() ? "[]" : "[" + text + "\n]", lines.has_value());
}

}  // namespace

Project read_project(const SettingValue& root, const Path& folder, SettingValue::Setters more) {
  Project project;
  more.insert({
      {"version",
       {"1", "Of this format",
        [](Value value) {
          if (value.integer(1, INT64_MAX) > kProjectFormatVersion) fail("this file is from a newer Smidge");
        }}},
      {"data", [&](Value table) { read_data_table(table, folder, project); }},
      {"split", [&](Value table) { read_split_table(table, project); }},
      {"model", [&](Value table) { read_model(table, project); }},
      {"train", [&](Value table) { read_train(table, folder, project); }},
      {"augment",
       {"", "A table of the amounts of [augmentation](sound.md#augmentation), which any signal may have",
        [&](Value table) { read_augmentation(table, project); }}},
      {"target", [&](Value table) { read_target(table, project); }},
  });
  root.apply(more);
  if (project.task == Task::kAngle && project.reading.resolution > 0)
    fail("a resolution makes classes of the angles, and the task 'angle' keeps them continuous; remove one of the two");
  return project;
}

std::optional<Path> project_file_of(const Path& source) {
  if (ending_of(source) == ".toml") return source;
  return std::filesystem::is_regular_file(source / "project.toml") ? std::optional(source / "project.toml")
                                                                   : std::nullopt;
}

Project read_project(const Path& file) {
  Project project;
  const auto refuse = [](Value /*table*/) { fail("this project describes many models; use smidge search"); };
  try {
    read_settings(read_file(file, 1 << 20), file, [&](Value root) {
      project = read_project(root, file.has_parent_path() ? file.parent_path() : ".", {{"search", refuse}});
    });
  } catch (const ListError& error) {
    fail("{}; to try each of them, use smidge search", error.what());
  }
  return project;
}

Target target_of(const Project& project) {
  return {project.board.empty() ? bare_core(project.core) : find_board(project.board), project.goal, project.tunable};
}

std::string write_project(const Project& project, const Path& folder) {
  SettingsWriter out;
  out.plain("version", kProjectFormatVersion);
  write_data_tables(project, folder, out);
  out.table("model");
  out.quoted("task", name_of(project.task));
  if (project.task == Task::kAnomaly) {
    out.quoted("detector", name_of(project.detector.kind));
    out.plain("false_alarms", project.detector.false_alarms);
  }
  out.plain("none", project.none.value_or(false), project.none.has_value());
  write_lines("features", project.features, out);
  write_lines("layers", project.layers, out);
  out.quoted("precision", name_of(project.precision));
  const TrainSettings& train = project.train;
  out.table("train");
  if (!project.base.empty()) out.quoted("from", path_from(folder, project.base));
  out.plain("epochs", train.epochs, train.epochs > 0);
  out.plain("batch", train.batch);
  out.plain("learning_rate", train.learning_rate);
  out.plain("weight_decay", train.weight_decay);
  out.plain("label_smoothing", train.label_smoothing);
  out.plain("jitter", train.jitter.value_or(0), train.jitter.has_value());
  out.quoted("schedule", name_of(train.schedule));
  out.plain("balance_classes", train.balance_classes);
  out.plain("patience", train.patience, train.patience > 0);
  out.plain("refit", train.refit);
  out.plain("seed", train.seed);
  out.plain("fine_tune", project.fine_tune);
  out.plain("augment", false, !project.usual_augmentation);
  out.plain("skip_silence", false, !project.skips_silence);
  if (!project.augmentation.empty()) out.table("augment");
  for (const auto& [name, amount] : project.augmentation) out.plain(name, amount);
  out.table("target");
  project.board.empty() ? out.quoted("core", project.core) : out.quoted("board", project.board);
  out.quoted("name", project.name);
  out.quoted("optimize", name_of(project.goal));
  out.plain("tunable", project.tunable, project.tunable);
  out.plain("max_flash", project.budget.flash_bytes, project.budget.flash_bytes > 0);
  out.plain("max_ram", project.budget.ram_bytes, project.budget.ram_bytes > 0);
  return out.text();
}

}  // namespace smidge
