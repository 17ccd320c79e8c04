#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "project/inference.h"
#include "project/meter_check.h"

namespace smidge::cli {

namespace {

void profile_board(const SerialPlace& place, const Model& model, const Bytes& cases, Output& output) {
  Device board(place, model);
  const Profile measured = profile_on(board, model, cases);
  Summary summary = {{"Board", fmt::format("on {}, with this model", place.port.string())}};
  const auto add = [&](const char* title, const FormCost& cost, Json& json) {
    json["cycles"] = cost.cycles > 0 ? Json(cost.cycles) : Json();
    summary.emplace_back(title, cost.cycles > 0 ? with_commas(cost.cycles) + " a decision, by the board's own counter"
                                                : "unknown: the board has no counter, or a call outlasts its 24 bits");
  };
  add("Cycles", measured.whole, output.json);
  if (measured.stream) add("Streaming", *measured.stream, output.json["stream"]);
  summary.emplace_back("Verified",
                       fmt::format("{} cases gave the host's results on the board", measured.verified_cases));
  output.json["verified_cases"] = measured.verified_cases;
  output.json["measured_on"] = place.port.string();
  output.text += to_text(summary);
}

}  // namespace

Action profile_command(Command& command) {
  struct Options {
    ModelOptions model;
    PlaceOptions place{.on_emulator = true};
    std::vector<Path> inputs;
  };
  const auto options = std::make_shared<Options>();
  options->model.declare(command);
  options->place.declare(command);
  command.repeated("--input", "FILE", "Cases to run in place of random ones, as .npy",
                   [options](const std::string& file) { options->inputs.emplace_back(file); });
  return [options](Output& output) {
    const PlaceOptions& place = options->place;
    if (!place.on_emulator && !place.is_serial())
      throw UsageError("a profile is taken on the emulator or on serial:PORT");
    place.check();
    const Model model = options->model.load(output);
    const Bytes cases =
        options->inputs.empty() ? random_cases(model.graph, 4) : read_cases(model.graph, options->inputs).cases;
    if (place.is_serial()) return profile_board(place.serial, model, cases, output);
    const Firmware firmware = compile(model, {place.target.required()});
    const Profile measured = profile(model, firmware, cases);
    check_fits(measured, {});
    output.json.update(report_of(measured));
    Summary summary = summary_of(measured);
    const MeterCheck meter = check_meter(model, firmware);
    meter.add_to(output.json);
    meter.add_to(summary);
    output.text += (output.text.empty() ? "" : "\n") + to_text(layer_rows(measured), 3) + "\n" + to_text(summary);
  };
}

}  // namespace smidge::cli
