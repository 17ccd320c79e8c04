#include "device/profile.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "device/device.h"
#include "graph/executor.h"
#include "graph/streaming.h"

namespace smidge {
namespace {

constexpr uint64_t kCycleAllowance = 100'000'000;  // for each form

void check_same(const Graph& graph, std::span<const std::byte> host, std::span<const std::byte> device,
                const std::string& where, const char* place) {
  if (host.size() != device.size())
    fail("{} gave {} bytes on {} and {} on the host", where, device.size(), place, host.size());
  for (const TensorId id : graph.outputs) {
    const Tensor& output = graph.tensors[id];
    // Copies, because an output that follows one of odd length is not aligned.
    const std::vector<double> expected = to_doubles(output.type, to_bytes(host.first(output.bytes())));
    const std::vector<double> actual = to_doubles(output.type, to_bytes(device.first(output.bytes())));
    double tolerance = 0;
    for (const double value : expected)
      tolerance = is_float(output.type) ? std::max({tolerance, 1e-4, 1e-4 * std::abs(value)}) : 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      if (actual[i] != expected[i] && !(std::abs(actual[i] - expected[i]) <= tolerance) && !std::isnan(expected[i])) {
        fail(
            "the firmware is wrong: {} gave {} as output value {} on {}, and {} on the host. "
            "This is a fault in Smidge or in the cross compiler",
            where, actual[i], i, place, expected[i]);
      }
    }
    host = host.subspan(output.bytes());
    device = device.subspan(output.bytes());
  }
}

class Verifier {
 public:
  Verifier(const Model& model, Device& device, const Board& board)
      : graph_(model.graph),
        device_(device),
        host_(graph_, Executor::Using::kReferenceKernels),
        case_bytes_(bytes_of(graph_, graph_.inputs)),
        expected_(bytes_of(graph_, graph_.outputs)),
        allowance_(board.wait_states > 0 ? kCycleAllowance / 4 : kCycleAllowance) {}

  void run_whole(std::span<const std::byte> cases, Profile& profile) {
    std::map<std::string, uint64_t> steps;
    int& count = profile.verified_cases;
    for (; !cases.empty() && (count < 2 || profile.whole.cycles < allowance_); cases = cases.subspan(case_bytes_)) {
      const Device::Answer answer = device_.run(cases.first(case_bytes_));
      compare(cases.first(case_bytes_), answer, fmt::format("case {}", ++count));
      profile.whole.add(answer.cost);
      for (const auto& [step, cycles] : device_.step_cycles()) steps[step] += cycles;
    }
    std::map<std::string, int> sharers;
    for (const LayerCost& layer : profile.layers) ++sharers[layer.plan.step];
    profile.whole.cycles /= count;
    profile.whole.wait_cycles /= count;
    for (LayerCost& layer : profile.layers)
      layer.cycles = static_cast<int64_t>(steps[layer.plan.step]) / count / sharers[layer.plan.step];
  }

  // The first window fills the histories, so the cost is taken from the decisions after it.
  void run_stream(std::span<const std::byte> cases, int hop, FormCost& cost) {
    Bytes signal(cases.begin(), cases.end());
    signal.insert(signal.end(), cases.begin(), cases.begin() + static_cast<ptrdiff_t>(case_bytes_));
    const size_t hop_bytes = case_bytes_ / graph_.input().shape[0] * hop;
    device_.reset_stream();
    const Device::Answer first = device_.push(cases.first(case_bytes_));
    compare(cases.first(case_bytes_), first, "the stream's first decision");
    constexpr int kMostSamples = 20'000;
    int count = 0;
    for (size_t start = hop_bytes;
         start + case_bytes_ <= signal.size() && cost.cycles < allowance_ && (count == 0 || count < kMostSamples / hop);
         start += hop_bytes) {
      const std::span<const std::byte> window = std::span(signal).subspan(start, case_bytes_);
      const Device::Answer answer = device_.push(window.last(hop_bytes));
      compare(window, answer, fmt::format("the stream's decision {}", ++count + 1));
      cost.add(answer.cost);
    }
    cost.cycles /= std::max(count, 1);
    cost.wait_cycles /= std::max(count, 1);
  }

 private:
  void compare(std::span<const std::byte> input, const Device::Answer& answer, const std::string& where) {
    host_.run_case(input, expected_);
    check_same(graph_, expected_, answer.outputs, where, device_.title());
  }

  const Graph& graph_;
  Device& device_;
  Executor host_;
  size_t case_bytes_;
  Bytes expected_;
  int64_t allowance_;
};

void check_sizes(const Board& board, const Budget& budget, int64_t flash, int64_t ram, std::string_view qualifier) {
  std::vector<std::string> problems;
  const auto check = [&](int64_t needed, int64_t available, const char* memory, const std::string& limit) {
    if (available == 0 || needed <= available) return;
    problems.push_back(fmt::format("it needs {}{} ({} bytes) of {}, and {} {} ({} bytes)", qualifier,
                                   format_bytes(needed), needed, memory, limit, format_bytes(available), available));
  };
  check(flash, board.flash, "flash", board.name + " has");
  check(flash, budget.flash_bytes, "flash", "max_flash allows");
  check(ram, board.ram, "RAM", board.name + " has");
  check(ram, budget.ram_bytes, "RAM", "max_ram allows");
  if (problems.empty()) return;
  fail("the model does not fit: {}. Use a smaller model or window, --optimize ram or size, or a larger board",
       fmt::join(problems, "; "));
}

}  // namespace

void FormCost::add(const link::Cost& cost) {
  lacks_cycles |= cost.cycles == 0;
  cycles = lacks_cycles ? 0 : cycles + static_cast<int64_t>(cost.cycles);
  wait_cycles += static_cast<int64_t>(cost.wait_cycles);
  longest_call = std::max(longest_call, static_cast<int64_t>(cost.longest_call));
  stack_bytes = std::max<int64_t>(stack_bytes, cost.stack_bytes);
}

Profile profile(const Model& model, const Firmware& firmware, std::span<const std::byte> cases,
                const Toolchain& toolchain) {
  const Image image(model, firmware, toolchain);
  Profile result{.board = firmware.board,
                 .whole = {.flash_bytes = image.whole_flash_bytes(), .state_bytes = firmware.state_bytes}};
  std::map<std::string, int64_t> sizes = image.symbol_sizes();
  for (const LayerPlan& plan : firmware.layers) {
    LayerCost& layer = result.layers.emplace_back(LayerCost{plan});
    for (const std::string& symbol : plan.symbols) layer.flash_bytes += sizes[symbol];
  }
  Device device(image.elf(), firmware.board);
  Verifier verifier(model, device, firmware.board);
  verifier.run_whole(cases, result);
  if (model.signal) {
    result.stream = {.flash_bytes = image.stream_flash_bytes(), .state_bytes = firmware.stream_bytes};
    result.is_for_streaming = is_for_sound(model.graph);
    result.decisions_a_second = model.signal->rate / model.signal->hop;
    verifier.run_stream(cases, model.signal->hop, *result.stream);
  }
  return result;
}

Profile profile_on(Device& board, const Model& model, std::span<const std::byte> cases) {
  Profile result;
  Verifier verifier(model, board, {});
  verifier.run_whole(cases, result);
  if (model.signal) verifier.run_stream(cases, model.signal->hop, result.stream.emplace());
  return result;
}

std::optional<double> Profile::load() const {
  if (!stream || decisions_a_second == 0 || board.clock == 0 || !board.core.is_timed()) return std::nullopt;
  return static_cast<double>(stream->cycles + stream->wait_cycles) * decisions_a_second / board.clock;
}

Bytes random_cases(const Graph& graph, int count, uint64_t seed) {
  Random random(seed);
  Bytes cases;
  for (int i = 0; i < count; ++i) {
    for (const TensorId id : graph.inputs) {
      const Tensor& input = graph.tensors[id];
      const bool real = is_float(input.type);
      std::vector<double> values(input.count());
      for (double& value : values)
        value = random.uniform(real ? -1 : lowest_of(input.type) - 0.5, real ? 1 : highest_of(input.type) + 0.5);
      const Bytes stored = from_doubles(input.type, values);
      cases.insert(cases.end(), stored.begin(), stored.end());
    }
  }
  return cases;
}

void check_fits(const Profile& profile, const Budget& budget) {
  const FormCost stream = profile.stream.value_or(FormCost{});
  check_sizes(profile.board, budget, std::max(profile.headline().flash_bytes, stream.flash_bytes),
              std::max(profile.headline().ram_bytes(), stream.ram_bytes()), "");
}

void check_could_fit(const Firmware& firmware, const Budget& budget, bool is_for_streaming) {
  int64_t constants = 0;
  for (const LayerPlan& layer : firmware.layers) constants += layer.constant_bytes;
  check_sizes(firmware.board, budget, constants,
              std::max(is_for_streaming ? 0 : firmware.state_bytes, firmware.stream_bytes), "at least ");
}

}  // namespace smidge
