// A project file: everything that decides what `smidge build` makes (docs/project-file.md).
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compile/variant.h"
#include "device/profile.h"
#include "project/data_settings.h"
#include "quantize/quantize.h"
#include "train/detector.h"

namespace smidge {

constexpr int kProjectFormatVersion = 1;

struct Project : DataSettings {
  // [model]
  Task task = Task::kClassification;
  std::optional<std::vector<std::string>> features;
  std::optional<std::vector<std::string>> layers;
  Precision precision = Precision::kAutomatic;
  DetectorSettings detector;
  std::optional<bool> none;  // whether a classifier may answer that; by default one of sound may

  // [train]
  TrainSettings train;
  Path base;                       // a model of which all but the last layer is kept
  bool fine_tune = true;           // the integer model, if it falls short of the float one
  bool usual_augmentation = true;  // for sound
  bool skips_silence = true;       // likewise

  // [augment]
  std::map<std::string, double> augmentation;

  // [target]
  std::string board;
  std::string core = "m4";  // used if there is no board
  std::string name = "model";
  Goal goal = Goal::kBalanced;
  bool tunable = false;
  Budget budget;
};

// A project file, or a folder that holds a project.toml.
std::optional<Path> project_file_of(const Path& source);

// Relative paths in it start at its own folder.
Project read_project(const Path& file);

// The same from a file's top table. `more` reads further tables.
Project read_project(const SettingValue& root, const Path& folder, SettingValue::Setters more);

Target target_of(const Project& project);

// A project file for `folder` that gives the same build.
std::string write_project(const Project& project, const Path& folder);

}  // namespace smidge
