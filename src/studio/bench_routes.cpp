// One input on the host and on a device, side by side.
#include "analysis/bearing.h"
#include "analysis/detections.h"
#include "base/clock.h"
#include "base/text.h"
#include "data/source.h"
#include "graph/executor.h"
#include "project/inference.h"
#include "project/mistakes.h"
#include "studio/api.h"

namespace smidge::studio {
namespace {

// The window from `start`, in sample periods. It reads no further than it must.
std::vector<float> window_at(const Model& model, const Path& file, const ReadSettings& reading, double start) {
  const std::unique_ptr<SampleSource> source = open_recording(file, reading);
  const std::vector<size_t> order =
      order_channels(source->header, model.graph.input().channels(), signal_of(model).channels, "the model");
  const size_t wanted = model.graph.input().count();
  std::vector<float> window;
  double time = 0;
  for (bool more = true; more && window.size() < wanted;) {
    Recording block{.channels = source->header.channels};
    more = source->read(block);
    bool after_gap = false;
    for (Stretch stretch : stretches_of(block)) {
      if (std::exchange(after_gap, true) && window.size() < wanted) {
        window.clear();
        time = stretch.time;
      }
      const auto length = static_cast<double>(stretch.end - stretch.begin);
      stretch.begin += static_cast<size_t>(std::clamp(std::round(start - time), 0.0, length));
      append_channels(block.samples_in(stretch), block.channels, order, window);
      time += length;
    }
  }
  if (window.size() < wanted)
    fail("{} has no {} samples without a gap from there on; choose an earlier start or a longer recording",
         file.filename().string(), model.window());
  window.resize(wanted);
  return window;
}

// Adds what the simulator knows of the window to the answer.
std::vector<float> simulated_window(const Model& model, const Request& request, Json& answer) {
  const Simulator& simulator = find_simulator(request.text("simulator"));
  SimulationSettings settings{simulator.name, static_cast<uint64_t>(request.number("seed", 0, 1e15))};
  const Json& given = request.arguments.at("settings");
  for (const SimulatorKey& key : simulator.keys) {
    if (given.contains(key.name))
      settings.given[key.name] = within(key.name, [&] { return key.parse(given[key.name]); });
    if (key.name == "recordings" || key.name == "bursts") settings.given[key.name] = key.low;
  }
  const Simulation simulation = simulate(settings);
  if (simulation.labels.empty()) fail("that simulation has no labelled stretch to run");
  const auto wanted = std::ranges::find(simulation.labels, request.text("label"), &LabelRow::label);
  const LabelRow& row = wanted != simulation.labels.end() ? *wanted : simulation.labels[0];
  Texts labels;
  for (const LabelRow& one : simulation.labels) {
    if (std::ranges::count(labels, one.label) == 0) labels.push_back(one.label);
  }
  answer.update({{"truth", row.label}, {"truths", labels}});

  const TemporaryFolder folder;
  write_file(folder.path() / row.file, files_of(simulation).at(row.file));
  const Signal& signal = signal_of(model);
  ReadSettings reading = reading_of(signal);
  if (simulation.rate > 0) reading.default_rate = simulation.rate;
  std::vector<float> window =
      window_at(model, folder.path() / row.file, reading, row.start.value_or(0) * (row.in_rows ? 1 : signal.rate));
  if (simulation.array) {
    AntennaArray as_drawn = *simulation.array;
    as_drawn.response.clear();
    const BearingFinder finder(as_drawn, model.graph.input().channels() / 2);
    answer["music"] = {{"angle", finder.find(BearingMethod::kMusic, window)},
                       {"spectrum", finder.music_spectrum(window)}};
  }
  return window;
}

Bytes input_for(const Model& model, const Request& request, Json& answer) {
  if (!model.signal) return random_cases(model.graph, 1, static_cast<uint64_t>(request.number("seed", 0, 1e15)));
  std::vector<float> window;
  if (request.arguments.contains("simulator")) {
    window = simulated_window(model, request, answer);
  } else {
    const Project project = current_project();
    const double start = request.number("start", 0, 1e12) * (model.signal->rate > 0 ? model.signal->rate : 1);
    window = window_at(model, folder_of_data(project.path) / inner_path(request.text("file")),
                       reading_of(*model.signal), start);
  }
  answer["outline"] = outline_of(window.data(), model.window(), model.graph.input().channels(), 240);
  const Example example{window.data(), nullptr};
  return encode_windows(model.graph.input(), {&example, 1});
}

Json verdict_of(const Model& model, std::span<const std::byte> result) {
  constexpr size_t kMostShown = 1000;
  const Tensor& output = model.graph.output();
  std::vector<float> values = output.decode(result.first(output.bytes()));
  Json verdict = {{"answers", Json::array()}};
  if (model.signal && model.signal->task == Task::kAngle) verdict["angle"] = degrees_of(values[0], values[1]);
  if (model.signal && !is_quantity(model.signal->task)) {
    for (const Answer& one : answers_in(model.signal->task, values))
      verdict["answers"].push_back({{"label", model.signal->labels[one.label]}, {"confidence", one.confidence}});
  }
  values.resize(std::min(values.size(), kMostShown));
  verdict["outputs"] = values;
  return verdict;
}

// The least of several runs, since anything else on the machine can only slow one.
double host_seconds(Executor& executor, std::span<const std::byte> input, Bytes& result) {
  double least = HUGE_VAL;
  const double begin = steady_seconds();
  for (int run = 0; run < 3 || (run < 200 && steady_seconds() - begin < 0.02); ++run) {
    const double start = steady_seconds();
    executor.run_case(input, result);
    least = std::min(least, steady_seconds() - start);
  }
  return least;
}

// The paper's bench needs a model for each count of antennas, resolution and word length.
Path array_folder(const Request& request) {
  return fmt::format(".smidge/bench/{:.0f}-antennas-{:g}-degrees-{}", request.number("antennas", 2, 8),
                     request.number("resolution", 0.5, 180),
                     name_of(choose(request.text("precision"), kLastPrecision, "precision")));
}

void train_array_model(TaskRunner& tasks, const Request& request) {
  const Path folder = array_folder(request);
  write_file(
      folder / kProjectFile,
      fmt::format(
          "[data]\nsimulate = {{ name = \"array\", antennas = {:.0f}, bursts = 20000 }}\nwindow = 128\nhop = 128\n"
          "resolution = {}\n\n[model]\nprecision = {}\n",
          request.number("antennas", 2, 8), request.number("resolution", 0.5, 180),
          quote_setting(request.text("precision"))));
  tasks.start("bench model", {"build", folder / kProjectFile, "-o", folder});
}

class Bench {
 public:
  explicit Bench(const Workspace& workspace) : workspace_(workspace) {}

  Json run(const Request& request) {
    const std::lock_guard lock(mutex_);
    const Model model = load_model(inner_path(request.text("model")));
    Json answer = Json::object();
    if (const std::optional<Signal>& signal = model.signal)
      answer = {
          {"task", name_of(signal->task)}, {"labels", signal->labels}, {"resolution", reading_of(*signal).resolution}};
    const Bytes input = input_for(model, request, answer);
    const Graph graph = simplify(model.graph);
    Executor executor(graph);
    Bytes expected(bytes_of(graph, graph.outputs));
    const double seconds = host_seconds(executor, input, expected);
    (answer["host"] = verdict_of(model, expected))["seconds"] = seconds;

    const std::string target = request.text("target");
    const Board board =
        std::ranges::count(all_cores(), target, &Core::name) > 0 ? bare_core(target) : find_board(target);
    const std::string port = request.text("port");
    const Device::Answer result = port.empty() ? emulate(model, board, input) : ask_board(model, port, input);
    Json& device = answer["device"] = verdict_of(model, result.outputs);
    if (result.cost.cycles > 0 && (board.core.is_timed() || !port.empty())) {
      device["cycles"] = result.cost.cycles + result.cost.wait_cycles;
      if (board.clock > 0) device["seconds"] = milliseconds(board, device["cycles"]) / 1000;
      if (port.empty()) device["caveat"] = board.caveat.empty() ? board.core.caveat : board.caveat;
    }
    answer["identical"] = result.outputs == expected;
    return answer;
  }

 private:
  // Cross-compiling takes seconds, so the last program is kept.
  Device::Answer emulate(const Model& model, const Board& board, std::span<const std::byte> input) {
    const std::pair key(model_digest(model), board.core.name);
    if (!image_ || key != image_key_) image_ = std::make_unique<Image>(model, compile(model, {{board}}));
    image_key_ = key;
    return Device(image_->elf(), board).run(input);
  }

  [[nodiscard]] Device::Answer ask_board(const Model& model, const std::string& port,
                                         std::span<const std::byte> input) const {
    if (std::ranges::count(workspace_.serial_ports(), port) == 0)
      fail("{} is not among the serial ports; plug the board in, or start the studio with --serial", port);
    return Device(SerialPlace{port}, model).run(input);
  }

  const Workspace& workspace_;
  std::mutex mutex_;
  std::unique_ptr<Image> image_;
  std::pair<uint64_t, std::string> image_key_;
};

Json describe_model(const Request& request) {
  const Model model = load_model(inner_path(request.text("model")));
  Json answer = {{"takes_recordings", model.signal.has_value()}, {"rate", model.signal ? model.signal->rate : 0}};
  // A project that simulates its data suggests the same simulator.
  const std::optional<Project> project = outline_project(project_text(kProjectFile), kProjectFile).first;
  if (project && project->path.empty() && project->simulation) {
    answer.update({{"simulator", project->simulation->name}, {"settings", project->simulation->given}});
  }
  return answer;
}

}  // namespace

Routes bench_routes(Workspace& workspace) {
  const auto bench = std::make_shared<Bench>(workspace);
  return {
      {"GET model", [](const Request& request) { return reply(describe_model(request)); }},
      {"POST bench", [bench](const Request& request) { return reply(bench->run(request)); }},
      {"GET array-model",
       [](const Request& request) {
         const Path file = array_folder(request) / "model.smidge";
         return reply({{"model", file}, {"trained", std::filesystem::exists(file)}});
       }},
      {"POST array-model",
       [&](const Request& request) {
         train_array_model(workspace.tasks, request);
         return reply(workspace.tasks.status());
       }},
  };
}

}  // namespace smidge::studio
