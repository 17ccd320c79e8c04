// The studio's folder, which is the working directory, and what lies in it.
#pragma once

#include "base/error.h"
#include "project/report.h"
#include "studio/studio.h"
#include "studio/task.h"

namespace smidge::studio {

constexpr const char* kProjectFile = "project.toml";
constexpr const char* kBuildFolder = "out";
constexpr const char* kSearchFolder = "out-search";

struct Workspace {
  StudioSettings settings;
  TaskRunner tasks;

  [[nodiscard]] Texts serial_ports() const;
};

// A path that a page sent. Fails unless it names something below the folder that it starts from.
Path inner_path(const std::string& name);

// A file that is not there yet takes the folder as its data.
std::string project_text(const Path& file);

struct ProjectOutline {
  std::optional<Project> first;  // of its candidates; a forecast has none
  size_t candidates = 1;
  bool is_search = false;
};

// Fails if the text is not valid.
ProjectOutline outline_project(const std::string& text, const Path& file);

// That of project.toml.
Project current_project();

// Files down to a few levels, by the key under which the pages know them: models, builds, searches, fleets, projects.
std::map<std::string, Texts> find_results();

// The text of a setting, as its key's line has it, for a value from a form.
std::string literal_of(const Json& value);

}  // namespace smidge::studio
