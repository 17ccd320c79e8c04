#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "project/html.h"

namespace smidge {
namespace {

using namespace html;

std::string confusion_table(const Scores& scores, const std::vector<std::string>& labels) {
  Rows rows = {{"True class"}};
  for (size_t i = 0; i < labels.size(); ++i) {
    rows[0].push_back(std::to_string(i + 1));
    rows.push_back({fmt::format("{}. {}", i + 1, labels[i])});
    for (const int count : scores.confusion[i]) rows.back().push_back(count > 0 ? std::to_string(count) : "·");
  }
  return table(rows, [&](size_t truth, size_t given) {
    const std::vector<int>& row = scores.confusion[truth];
    const double share = row[given] / std::max(std::accumulate(row.begin(), row.end(), 0.0), 1.0);
    return fmt::format(R"( class="{}" style="--share:{:.0f}%")", truth == given ? "good" : "bad",
                       50 * std::sqrt(share));
  });
}

std::string loss_chart(const Trained& trained) {
  constexpr double kLeft = 50;
  constexpr double kWidth = 570;
  constexpr double kBottom = 220;
  constexpr double kHeight = 190;
  double top = 1e-9;
  for (const Epoch& epoch : trained.epochs) top = std::max({top, epoch.train_loss, epoch.validation_loss});
  const auto x = [&](size_t index) {
    return kLeft +
           kWidth * static_cast<double>(index) / std::max<double>(static_cast<double>(trained.epochs.size()) - 1, 1);
  };
  std::string svg = R"(<svg viewBox="0 0 640 262" role="img" aria-label="Loss by epoch">)";
  const auto text = [&](double at_x, double at_y, const char* anchor, const std::string& words,
                        const char* colour = "faint") { svg += chart_text(at_x, at_y, anchor, words, colour); };
  for (int tick = 0; tick <= 4; ++tick) {
    const double y = kBottom - kHeight * tick / 4;
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2}" y2="{2}"/>)", kLeft, kLeft + kWidth, y);
    text(kLeft - 8, y + 4, "end", fmt::format("{:.2g}", top * tick / 4));
    const size_t index = (trained.epochs.size() - 1) * tick / 4;
    text(x(index), kBottom + 18, "middle", std::to_string(index + 1));
  }
  for (const auto& [loss, colour] :
       {std::pair(&Epoch::train_loss, "good"), std::pair(&Epoch::validation_loss, "bad")}) {
    svg += fmt::format(R"x(<polyline style="stroke:var(--{})" points=")x", colour);
    for (size_t i = 0; i < trained.epochs.size(); ++i)
      svg += fmt::format("{:.1f},{:.1f} ", x(i), kBottom - kHeight * (trained.epochs[i].*loss) / top);
    svg += "\"/>";
  }
  text(kLeft - 8, 14, "end", "Loss");
  text(kLeft + kWidth - 80, 14, "end", "Training", "good");
  text(kLeft + kWidth, 14, "end", "Validation", "bad");
  text(kLeft + kWidth / 2, kBottom + 38, "middle", "Epoch");
  return svg + "</svg>\n";
}

}  // namespace

std::string report_page(const Build& build) {
  std::string page = page_start(
      fmt::format("{} for {}", build.firmware.name, build.is_for_host ? "the host" : build.profile.board.title()),
      summary_of(build));
  if (const std::vector<std::string> labels = build.model.signal.value_or(Signal{}).labels; !labels.empty()) {
    page += section("Classes", "The integer model on the test windows.", table(class_rows(build.fit.scores, labels)));
    page += section("Confusion", "Each column counts the windows that were given that class.",
                    confusion_table(build.fit.scores, confusion_labels(build.fit.scores, labels)));
    if (!build.fit.scores.mistakes.empty()) {
      page += section("Worst mistakes", "The worst test window of each labelled stretch. Check their labels first.",
                      table(mistake_rows(build.fit.scores)));
    }
  }
  if (build.project.task != Task::kAnomaly)
    page += section("Training",
                    fmt::format("Epoch {} was kept. From there, {} more epochs took in the validation data too.",
                                build.fit.trained.best_epoch, build.fit.trained.refit_epochs),
                    loss_chart(build.fit.trained));
  if (!build.is_for_host) {
    page += section("Cost by layer", "Modelled cycles for one whole window, and for each multiply. ",
                    table(layer_rows(build.profile)));
  }
  if (!build.fit.quantized.errors.empty())
    page += section("Rounding by layer",
                    "Signal to noise against the float model: of the layer alone, and with all before it.",
                    table(error_rows(build.fit.quantized)));
  return page + "</html>\n";
}

}  // namespace smidge
