#include "studio/workspace.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/confinement.h"
#include "base/text.h"
#include "forecast/settings.h"
#include "project/inference.h"
#include "search/grid.h"

namespace smidge::studio {
namespace fs = std::filesystem;

Texts Workspace::serial_ports() const {
  Texts ports(settings.serial_ports.begin(), settings.serial_ports.end());
  for (const Path& device : fs::directory_iterator("/dev")) {
    const std::string name = device.filename();
    if (name.starts_with("ttyACM") || name.starts_with("ttyUSB")) ports.push_back(device);
  }
  return ports;
}

Path inner_path(const std::string& name) {
  Path path = Path(name).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == ".." || name.find('\0') != std::string::npos)
    fail("'{}' is no name of a file in the studio's folder", name);
  return path;
}

std::string project_text(const Path& file) {
  return fs::exists(file) ? read_file(file, 1 << 20) : "[data]\npath = \".\"\n";
}

ProjectOutline outline_project(const std::string& text, const Path& file) {
  ProjectOutline outline;
  bool is_search = false;
  try {
    read_settings(text, file, [&](const SettingValue& root) {
      if (forecast::is_forecast_project(root)) return;
      outline.first = read_project(root, ".", {{"search", [&](const SettingValue& /*table*/) { is_search = true; }}});
    });
  } catch (const ListError&) {
    is_search = true;
  }
  if (!is_search) return outline;
  const search::Grid grid = search::read_grid(text, file, {});
  search::Settings settings = grid.candidates[0].settings;
  settings.insert(grid.targets[0].settings.begin(), grid.targets[0].settings.end());
  Project first = search::project_of(settings);
  if (!first.path.empty()) first.path = first.path.lexically_proximate(fs::current_path());
  return {first, grid.candidates.size(), true};
}

Project current_project() {
  const std::optional<Project> project = outline_project(project_text(kProjectFile), kProjectFile).first;
  if (!project) fail("this project is a forecast, whose logs have no labels; the Build page and smidge learn take it");
  return *project;
}

std::map<std::string, Texts> find_results() {
  constexpr int kDeepest = 2;
  std::map<std::string, Texts> found = {
      {"models", {}}, {"builds", {}}, {"searches", {}}, {"fleets", {}}, {"projects", {}}};
  const std::map<std::string, std::string> marks = {
      {"report.html", "builds"}, {"search.html", "searches"}, {"fleet.sqlite", "fleets"}};
  fs::recursive_directory_iterator entries(".", fs::directory_options::skip_permission_denied);
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    const auto path = [&] { return entry.path().lexically_normal(); };
    if (entries.depth() == kDeepest || name.starts_with('.') || name == "work") entries.disable_recursion_pending();
    if (is_model_file(name)) found["models"].push_back(path());
    if (entries.depth() == 0 && name.ends_with(".toml")) found["projects"].push_back(name);
    if (marks.contains(name)) found[marks.at(name)].push_back(entry.path().parent_path().lexically_normal());
  }
  for (auto& [kind, paths] : found) std::ranges::sort(paths, natural_less);
  return found;
}

std::string literal_of(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_array()) return search::list_literal(value.get<Texts>());
  return value.is_string() ? quote_setting(value) : value.dump();
}

}  // namespace smidge::studio
