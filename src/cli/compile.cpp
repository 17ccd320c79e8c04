#include <memory>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "device/packages.h"
#include "graph/streaming.h"
#include "project/inference.h"
#include "project/meter_check.h"

namespace smidge::cli {
namespace {

struct CompileOptions {
  ModelOptions model;
  Path folder;
  TargetOptions target;
  std::string name = "model";
  std::optional<Package> package;
  bool skip_verifying = false;
  bool print_passes = false;
};

// Arduino would link it for that core, in place of the new model.
void check_no_stale_archive(const Path& folder, const FileSet& files) {
  std::error_code absent;
  for (const Path& file : std::filesystem::recursive_directory_iterator(folder / "src", absent)) {
    if (ending_of(file) == ".a" && !files.contains(file.lexically_relative(folder)))
      fail("{} is left from another build; remove it, or choose an empty folder", file.string());
  }
}

void compile_and_save(const CompileOptions& options, Output& output) {
  CompileSettings settings{options.target.required(), options.name};
  if (options.print_passes) {
    settings.observe = [](std::string_view pass, const Graph& graph) {
      fmt::print(stderr, "After {}:\n{}\n", pass, to_string(graph));
    };
  }
  check_writable(options.folder);
  const Model model = options.model.load(output);
  const Firmware firmware = compile(model, settings);
  check_could_fit(firmware, {}, is_for_sound(model.graph));
  Summary summary;
  if (options.skip_verifying) {
    output.json["state_bytes"] = firmware.state_bytes;
  } else {
    const Profile measured = profile(model, firmware, random_cases(model.graph, 2));
    check_fits(measured, {});
    output.json.update(report_of(measured));
    summary = summary_of(measured);
    const MeterCheck meter = check_meter(model, firmware);
    meter.add_to(output.json);
    meter.add_to(summary);
  }
  FileSet files =
      options.package ? make_package(*options.package, model, firmware, !options.skip_verifying) : firmware.files;
  if (!options.model.calibration.empty()) {
    files[options.name + ".smidge"] = serialize_model(model);
    summary.emplace_back("Saved",
                         fmt::format("the integer model as {}.smidge", (options.folder / options.name).string()));
  }
  if (options.package == Package::kArduino) check_no_stale_archive(options.folder, files);
  write_files(options.folder, files);
  for (const auto& [file, content] : files) output.json["files"].push_back(file.string());
  const std::string what =
      options.package ? fmt::format("the {} package", name_of(*options.package))
                      : fmt::format("{0}.h, {0}.cpp and {1} more headers", options.name, firmware.files.size() - 2);
  summary.emplace_back("Wrote", fmt::format("{} in {}", what, options.folder.string()));
  output.text += to_text(summary);
}

}  // namespace

Action compile_command(Command& command) {
  const auto options = std::make_shared<CompileOptions>();
  options->model.declare(command);
  command.required("-o,--output", "DIR", "Where to write the source files", store(options->folder));
  options->target.declare(command);
  command.optional("--name", "NAME", "Starts the file and function names (model)",
                   [options](const std::string& name) { check_firmware_name(options->name = name); });
  command.optional(
      "--package", "KIND", "arduino, platformio, zephyr or cmake; or validator, for --on serial:PORT",
      [options](const std::string& name) { options->package = choose(name, Package::kValidator, "package"); });
  command.flag("--no-verify", "Do not build and check the source, so that no cross compiler is needed",
               options->skip_verifying);
  command.flag("--print-passes", "Show the graph after each pass", options->print_passes);
  return [options](Output& output) { compile_and_save(*options, output); };
}

}  // namespace smidge::cli
