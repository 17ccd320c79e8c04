#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "project/inference.h"

namespace smidge::cli {

Action eval_command(Command& command) {
  struct Options {
    Path model;
    Path data;
    PlaceOptions place;
  };
  const auto options = std::make_shared<Options>();
  command.required("MODEL", "", "A model that was built from recordings", store(options->model));
  command.required("DATA", "", "A folder of labelled recordings, or a labels.csv", store(options->data));
  options->place.declare(command);
  return [options](Output& output) {
    options->place.check();
    const Model model = load_model(options->model);
    const std::vector<std::string>& labels = signal_of(model).labels;
    Runner runner = options->place.runner_for(model);
    std::vector<std::string> notes;
    const Scores scores = evaluate(model, runner, options->data, notes);
    output.json = report_of(scores, labels);
    output.json["notes"] = notes;
    Summary summary = summary_of(scores);
    for (const std::string& note : notes) summary.emplace_back("Note", note);
    constexpr size_t kMistakesShown = 5;
    Rows mistakes = mistake_rows(scores);
    mistakes.resize(std::min(mistakes.size(), 1 + kMistakesShown));
    if (!labels.empty()) output.text = to_text(class_rows(scores, labels), 1) + "\n";
    if (!scores.mistakes.empty()) output.text += to_text(mistakes, 4) + "\n";
    output.text += to_text(summary);
  };
}

}  // namespace smidge::cli
