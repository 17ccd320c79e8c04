#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "project/inference.h"
#include "project/meter_check.h"

namespace smidge::cli {

Action profile_command(Command& command) {
  struct Options {
    ModelOptions model;
    TargetOptions target;
    std::vector<Path> inputs;
  };
  const auto options = std::make_shared<Options>();
  options->model.declare(command);
  options->target.declare(command);
  command.repeated("--input", "FILE", "Cases to run in place of random ones, as .npy",
                   [options](const std::string& file) { options->inputs.emplace_back(file); });
  return [options](Output& output) {
    const Target target = options->target.required();
    const Model model = options->model.load(output);
    const Bytes cases =
        options->inputs.empty() ? random_cases(model.graph, 4) : read_cases(model.graph, options->inputs).cases;
    const Firmware firmware = compile(model, {target});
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
