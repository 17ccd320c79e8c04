#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "search/effects.h"
#include "search/results.h"

namespace smidge::cli {
namespace {

struct SearchOptions {
  Path source;
  Path folder;
  Path data;
  bool exhaustive = false;
  bool on_slurm = false;
  bool is_slurm_task = false;
};

std::string effects_text(const search::Results& results) {
  std::string text;
  for (const search::Effect& effect : effects_of(results)) text += "\n" + to_text(effect_rows(results, effect), 1);
  return text;
}

std::string text_of(const search::Results& results, const Path& folder) {
  const size_t choices = results.axes.size() + 1;
  std::string text = to_text(finalist_rows(results), choices);
  for (size_t target = 0; target < results.targets.size(); ++target) {
    text += "\n" + to_text(Summary{{"On", results.targets[target].name + ". " + basis_of(results, target)}}) +
            (results.rules.sweep && target == 0 ? effects_text(results) : to_text(cost_rows(results, target), 2));
  }
  if (!results.shortlist.empty())
    text += "\nThe fewest weights that reach a threshold, for each sensor and rate\n" +
            to_text(shortlist_rows(results), choices);
  Summary summary = summary_of(results);
  summary.emplace_back(
      "Wrote", fmt::format("model.smidge, firmware/, recommended.toml, search.html and more in {}", folder.string()));
  return text + "\n" + to_text(summary);
}

void search_and_save(const SearchOptions& options, Output& output) {
  if (options.is_slurm_task) return search::run_slurm_task(options.source);
  const std::optional<Path> file = project_file_of(options.source);
  if (!file) throw UsageError("a search needs a project file, or a folder that holds a project.toml");
  search::Grid grid = search::read_grid(*file, options.data);
  grid.rules.exhaustive |= options.exhaustive;
  const search::Results results = run_search(grid, options.folder, options.on_slurm,
                                             [](const std::string& stage) { fmt::print(stderr, "{}\n", stage); });
  save_results(results, options.folder);
  output.json = report_of(results);
  output.json["jobs_done"] = results.jobs_done;
  output.text = text_of(results, options.folder);
}

}  // namespace

Action search_command(Command& command) {
  const auto options = std::make_shared<SearchOptions>();
  command.required("PROJECT", "", "A project file, in which settings may be lists", store(options->source));
  command.required("-o,--output", "DIR", "Where to write the results. A search that was stopped there is resumed",
                   store(options->folder));
  command.optional("--data", "DIR", "Recordings to use in place of the project's", store(options->data));
  command.flag("--exhaustive", "Train every candidate in full", options->exhaustive);
  command.flag("--slurm", "Run the jobs on a Slurm cluster that shares these folders", options->on_slurm);
  command.flag("--slurm-task", "What each task of --slurm runs", options->is_slurm_task);
  declare_studio_link(command);
  return [options](Output& output) { search_and_save(*options, output); };
}

}  // namespace smidge::cli
