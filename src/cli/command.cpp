#include "cli/command.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "project/calibrate.h"
#include "project/inference.h"
#include "studio/studio.h"

namespace smidge::cli {
namespace {

// A name from a file must not be able to steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 127; }, '?');
  return text;
}

}  // namespace

int64_t parse_whole(const std::string& text, int64_t low, int64_t high) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || value < low || value > high)
    fail("'{}' is not a whole number from {} to {}", text, low, high);
  return value;
}

void declare_studio_link(Command& command) {
  command.optional("--for-studio", "DIR", "What smidge studio adds: keep to DIR, and give progress as lines of JSON",
                   [](const std::string& folder) { studio::work_for_studio(folder); });
}

void TargetOptions::declare(Command& command) {
  const auto set = [this](Board chosen) {
    if (board) fail("give either --board or --core, not both");
    board = std::move(chosen);
  };
  std::vector<std::string> cores;
  for (const Core& core : all_cores()) cores.push_back(core.name);
  command.optional("--board", "BOARD", "One of those that smidge boards lists",
                   [=](const std::string& name) { set(find_board(name)); });
  command.optional("--core", "CORE", fmt::format("A bare core: {}", fmt::join(cores, ", ")),
                   [=](const std::string& name) { set(bare_core(name)); });
  command.optional("--optimize", "GOAL", "balanced (the default), speed, size or ram",
                   [this](const std::string& name) { goal = choose(name, Goal::kRam, "goal"); });
  command.flag("--tunable", "Let the device retune a classifier's last layer", tunable);
}

Target TargetOptions::required() const {
  if (!board) throw UsageError("give a --board or a --core; smidge boards lists them");
  return {*board, goal.value_or(Goal::kBalanced), tunable};
}

void ModelOptions::declare(Command& command) {
  command.required("MODEL", "", "A .smidge, .tflite or .onnx file", store(path));
  command.repeated("--calibrate", "DATA", "Make a float model integer, on these cases (.npy) or recordings",
                   [this](const std::string& data) { calibration.emplace_back(data); });
  command.optional(
      "--precision", "TYPE",
      "For a float model: auto (the default), int8, int16 or int32 with --calibrate; or float32 or float64",
      [this](const std::string& name) { precision = choose(name, kLastPrecision, "precision"); });
}

Model ModelOptions::load(Output& output) const {
  if (precision && !is_float(*precision) && calibration.empty())
    throw UsageError("an integer --precision needs --calibrate");
  Model model = load_model(path);
  if (calibration.empty() && !precision) return model;
  Quantized quantized = calibrate_model(model.graph, calibration, precision.value_or(Precision::kAutomatic));
  if (quantized.errors.empty()) return {std::move(quantized.graph)};
  output.json["quantization"] = report_of(quantized);
  output.text = to_text(error_rows(quantized), 2) + "\n" + to_text(summary_of(quantized));
  return {std::move(quantized.graph)};
}

void PlaceOptions::declare(Command& command) {
  const char* help = on_emulator ? "emulator (the default), or serial:PORT for a board with the validator"
                                 : "host (the default), emulator, or serial:PORT for a board with the validator";
  command.optional("--on", "PLACE", help, [this](const std::string& name) {
    constexpr std::string_view kSerial = "serial:";
    if (name.starts_with(kSerial) && name.size() > kSerial.size()) serial.port = name.substr(kSerial.size());
    on_emulator = !is_serial() && choose(name, {"host", "emulator", "serial:PORT"}, "place") == 1;
  });
  command.optional("--baud", "N", "Of that port (115200)", [this](const std::string& text) {
    serial.baud = static_cast<int>(parse_whole(text, 1, INT32_MAX));
  });
  target.declare(command);
}

void PlaceOptions::check() const {
  if (on_emulator) static_cast<void>(target.required());
}

Runner PlaceOptions::runner_for(const Model& model) const {
  if (is_serial()) return {model, serial};
  return {model, on_emulator ? std::optional(target.required()) : std::nullopt};
}

std::string to_text(const Summary& summary) {
  std::string text;
  for (const auto& [name, value] : summary) text += fmt::format("{:<11}{}\n", name, printable(value));
  return text;
}

std::string to_text(const Rows& rows, size_t left) {
  constexpr size_t kWidest = 48;  // some converters make names hundreds of letters long, whose ends tell them apart
  const auto shown = [](const std::string& cell) {
    return printable(cell.size() > kWidest ? "..." + cell.substr(cell.size() - kWidest + 3) : cell);
  };
  std::vector<size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], shown(row[i]).size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i)
      line += fmt::format(fmt::runtime(i < left ? "{:<{}}  " : "{:>{}}  "), shown(row[i]), widths[i]);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace smidge::cli
