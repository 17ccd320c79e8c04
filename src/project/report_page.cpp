#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "project/page.h"

namespace smidge {
namespace {

page::Block confusion_block(const Scores& scores, const std::vector<std::string>& labels) {
  Json mistakes = Json::array();
  for (const ConfusedWindow& one : scores.confused) {
    mistakes.emplace_back(report_of(one.mistake))
        .update({{"row", one.cell.first}, {"column", one.cell.second}, {"outline", one.outline}});
  }
  return page::block_of("confusion", {{"labels", labels}, {"counts", scores.confusion}, {"mistakes", mistakes}});
}

page::Block loss_chart(const Trained& trained) {
  std::vector<page::Series> series = {{"Training", "good", {}}, {"Validation", "bad", {}}};
  for (const Epoch& epoch : trained.epochs) {
    const auto number = static_cast<double>(series[0].points.size() + 1);
    series[0].points.emplace_back(number, epoch.train_loss);
    series[1].points.emplace_back(number, epoch.validation_loss);
  }
  return page::chart("Epoch", "Loss", series);
}

page::Block cost_table(const Profile& profile) {
  const Rows rows = layer_rows(profile);
  const bool is_timed = profile.board.core.is_timed();
  const auto cost = is_timed ? &LayerCost::cycles : &LayerCost::flash_bytes;
  int64_t most = 1;
  for (const LayerCost& layer : profile.layers) most = std::max(most, layer.*cost);
  std::vector<double> shares;
  for (const LayerCost& layer : profile.layers)
    shares.push_back(static_cast<double>(layer.*cost) / static_cast<double>(most));
  return page::table(rows, std::ranges::find(rows[0], is_timed ? "Cycles" : "Flash") - rows[0].begin(), shares);
}

page::Figure score_figure(const Scores& scores) {
  if (scores.task == Task::kAngle) return {"Median error", fmt::format("{:.1f}°", scores.median_error()), ""};
  if (scores.task == Task::kRegression) return {"RMSE", fmt::format("{:.4g}", scores.rmse), ""};
  return {"Test accuracy", percent(scores.accuracy), ""};
}

std::vector<page::Figure> figures_of(const Build& build) {
  std::vector figures = {score_figure(build.fit.scores)};
  figures[0].note =
      fmt::format("{}baseline {}", build.simulated ? "simulated data; " : "", score_figure(build.baseline).value);
  if (build.is_for_host) return figures;
  const Board& board = build.profile.board;
  const FormCost& cost = build.profile.headline();
  if (board.core.is_timed()) {
    figures.push_back({"Modelled cycles", with_commas(cost.cycles), "for each decision"});
    if (board.clock > 0)
      figures.back().note = fmt::format("{:.3g} ms a decision", milliseconds(board, cost.cycles + cost.wait_cycles));
  }
  const auto of = [](int64_t bytes) { return bytes > 0 ? "of " + format_bytes(bytes) : ""; };
  figures.push_back({"RAM", format_bytes(cost.ram_bytes()), of(board.ram)});
  figures.push_back({"Flash", format_bytes(cost.flash_bytes), of(board.flash)});
  return figures;
}

}  // namespace

std::string report_page(const Build& build) {
  const Scores& scores = build.fit.scores;
  const Trained& trained = build.fit.trained;
  std::vector<page::Section> sections;
  if (const std::vector<std::string> labels = build.model.signal.value_or(Signal{}).labels; !labels.empty()) {
    sections.push_back({"Confusion",
                        "Test windows by their label and the model's answer. Pick a cell to see its mistakes.",
                        {confusion_block(scores, confusion_labels(scores, labels))}});
    sections.push_back(
        {"Classes", "The integer model on the test windows.", {page::table(class_rows(scores, labels))}});
    if (!scores.mistakes.empty()) {
      sections.push_back({"Worst mistakes",
                          "The worst test window of each labelled stretch. Check their labels first.",
                          {page::table(mistake_rows(scores))}});
    }
  }
  if (!build.is_for_host) {
    sections.push_back(
        {"Cost by layer", "Modelled cycles for one whole window, and for each multiply.", {cost_table(build.profile)}});
  }
  if (build.project.task != Task::kAnomaly) {
    sections.push_back({"Training",
                        fmt::format("Epoch {} was kept. From there, {} more epochs took in the validation data too.",
                                    trained.best_epoch, trained.refit_epochs),
                        {loss_chart(trained)}});
  }
  if (!build.fit.quantized.errors.empty()) {
    sections.push_back({"Rounding by layer",
                        "Signal to noise against the float model: of the layer alone, and with all before it.",
                        {page::table(error_rows(build.fit.quantized))}});
  }
  return page::html(
      fmt::format("{} for {}", build.firmware.name, build.is_for_host ? "the host" : build.profile.board.title()),
      summary_of(build), sections, figures_of(build));
}

}  // namespace smidge
