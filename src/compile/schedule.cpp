#include "compile/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/parallel.h"
#include "compile/memory_plan.h"
#include "compile/row_chain.h"

namespace smidge {
namespace {

constexpr int kElsewhere = -1;

// Otherwise a compiler takes it that they do not overlap, and may move a store ahead of the load that it would spoil.
bool may_alias(Type a, Type b) { return a == b || size_of(a) == 1 || size_of(b) == 1; }

// One node, or a chain of them that runs by rows.
struct Step {
  std::span<const Node> nodes;
  std::vector<Variant> variants;
  size_t chosen = 0;

  // As one node, from the first's operands to the last's result.
  [[nodiscard]] Node as_node() const {
    Node whole = nodes.front();
    for (const Node& node : nodes.subspan(1)) whole.name += "+" + node.name;
    whole.output = nodes.back().output;
    return whole;
  }
};

class Scheduler {
 public:
  Scheduler(const Graph& graph, const Target& target, bool keeps_input)
      : graph_(graph),
        target_(target),
        keeps_input_(keeps_input),
        uses_(graph.use_counts()),
        origin_(graph.tensors.size()) {
    for (int id = 0; id < std::ssize(origin_); ++id) origin_[id] = id;
    for (const Node& node : graph.nodes) {
      if (is<Reshape>(node.op)) {
        lower(graph, node);  // only to check it
        origin_[node.output] = origin_[node.inputs[0]];
      } else {
        steps_.push_back({{&node, 1}});
      }
    }
    in_parallel(steps_.size(), [&](size_t begin, size_t end) {
      for (Step& step : std::span(steps_).subspan(begin, end - begin)) {
        for (Variant& variant : variants_of(graph, step.nodes[0], target))
          step.variants.push_back(with_fresh_state(std::move(variant)));
      }
    });
    find_lifetimes();
    if (target.goal != Goal::kSpeed) chain_at_peaks();
    choose_variants();
  }

  Schedule write(const std::string& memory, const std::optional<std::string>& kept_input, Source& source) {
    std::vector<Buffer> buffers = buffers_;
    const size_t first_scratch = buffers.size();
    for (int now = 0; now < std::ssize(steps_); ++now) {
      const Variant& variant = steps_[now].variants[steps_[now].chosen];
      buffers[buffer_of_[steps_[now].nodes.back().output]].overlaps = overlaps_of(steps_[now].nodes, now, variant);
      buffers.push_back({variant.scratch, now, now});
    }
    const MemoryPlan plan = plan_memory(buffers, alignment_of(graph_));
    Schedule schedule{.addresses = std::vector<std::string>(graph_.tensors.size()), .bytes = plan.bytes};
    const auto address = [&](TensorId id) {
      const Tensor& tensor = graph_.tensors[origin_[id]];
      if (tensor.is_constant()) return source.constant({{tensor.type, tensor.shape, tensor.data}});
      return buffer_of(id) == kElsewhere ? kept_input.value_or("")
                                         : address_in(memory, tensor.type, plan.offsets[buffer_of(id)]);
    };
    for (int now = 0; now < std::ssize(steps_); ++now) {
      const Node node = steps_[now].as_node();
      const Variant& variant = steps_[now].variants[steps_[now].chosen];
      std::vector<std::string> arguments;
      for (const TensorId id : node.inputs) {
        if (!graph_.tensors[id].is_constant()) arguments.push_back(address(id));
      }
      arguments.push_back(address(node.output));
      if (variant.scratch > 0) arguments.push_back(address_in(memory, Type::kUint8, plan.offsets[first_scratch + now]));
      schedule.layers.push_back(write_layer(now, node, source));
      schedule.calls += fmt::format("  {}({});\n", schedule.layers.back().step, fmt::join(arguments, ", "));
    }
    for (const TensorId id : graph_.inputs) schedule.addresses[id] = address(id);
    for (const TensorId id : graph_.outputs) schedule.addresses[id] = address(id);
    return schedule;
  }

 private:
  [[nodiscard]] int buffer_of(TensorId id) const { return buffer_of_[origin_[id]]; }

  LayerPlan write_layer(int now, const Node& node, Source& source) const {
    const Step& step = steps_[now];
    const Variant& variant = step.variants[step.chosen];
    const int64_t constants_before = source.constant_bytes();
    const auto symbols_before = std::ssize(source.symbols());
    const Tensor& result = graph_.result(node);
    LayerPlan layer{.name = node.name,
                    .shape = result.shape,
                    .type = result.type,
                    .step = write_step("step", graph_, node, variant, source),
                    .estimated_cycles = variant.cycles,
                    .ram_bytes = ram_during(now, now, variant)};
    for (const Node& each : step.nodes) {
      layer.op += (layer.op.empty() ? "" : "+") + name_of(each.op);
      layer.multiplies += multiplies_in(graph_, each);
    }
    layer.constant_bytes = source.constant_bytes() - constants_before;
    layer.symbols.assign(source.symbols().begin() + symbols_before, source.symbols().end());
    return layer;
  }

  void find_lifetimes() {
    buffers_.clear();
    buffer_of_.assign(graph_.tensors.size(), kElsewhere);
    const auto add = [&](TensorId id, int step) {
      buffer_of_[id] = static_cast<int>(buffers_.size());
      buffers_.push_back({graph_.tensors[id].bytes(), step, step});
    };
    const auto keep_until = [&](TensorId id, int step) {
      if (buffer_of(id) != kElsewhere) buffers_[buffer_of(id)].last = step;
    };
    for (const TensorId id : graph_.inputs) {
      if (!keeps_input_) add(id, -1);
    }
    const auto count = static_cast<int>(steps_.size());
    for (int now = 0; now < count; ++now) {
      for (const TensorId id : steps_[now].nodes.front().inputs) keep_until(id, now);
      add(steps_[now].nodes.back().output, now);
    }
    for (const TensorId id : graph_.outputs) keep_until(id, count);
    live_before_.assign(count + 2, 0);
    for (const Buffer& buffer : buffers_) {
      live_before_[buffer.first + 1] += buffer.bytes;
      live_before_[buffer.last + 1] -= buffer.bytes;
    }
    std::partial_sum(live_before_.begin(), live_before_.end(), live_before_.begin());
  }

  // The operands that nothing after step `now` reads, and that the variant may overwrite.
  [[nodiscard]] std::vector<Buffer::Overlap> overlaps_of(std::span<const Node> nodes, int now,
                                                         const Variant& variant) const {
    const std::vector<TensorId>& operands = nodes.front().inputs;
    std::vector<Buffer::Overlap> overlaps;
    for (size_t i = 0; i < operands.size() && i < variant.leads.size(); ++i) {
      if (!may_alias(graph_.tensors[operands[i]].type, graph_.result(nodes.back()).type)) continue;
      const int buffer = buffer_of(operands[i]);
      const bool read_once = std::ranges::count(operands, buffer, [&](TensorId id) { return buffer_of(id); }) == 1;
      if (buffer != kElsewhere && buffers_[buffer].last == now && read_once && variant.leads[i] != kNoOverlap)
        overlaps.push_back({buffer, variant.leads[i]});
    }
    return overlaps;
  }

  // If the variant did the work of the steps from `first` to `last`.
  [[nodiscard]] int64_t ram_during(int first, int last, const Variant& variant) const {
    const int64_t result = graph_.result(steps_[last].nodes.back()).bytes();
    int64_t shared = 0;
    for (const Buffer::Overlap& overlap :
         overlaps_of({&steps_[first].nodes.front(), &steps_[last].nodes.back() + 1}, first, variant)) {
      shared = std::max(shared, std::min(result - std::max<int64_t>(overlap.lead, 0), buffers_[overlap.buffer].bytes));
    }
    return live_before_[first] + result - shared + variant.scratch;
  }

  [[nodiscard]] int64_t least_ram(int now) const {
    int64_t least = INT64_MAX;
    for (const Variant& variant : steps_[now].variants) least = std::min(least, ram_during(now, now, variant));
    return least;
  }

  [[nodiscard]] bool can_chain(int earlier, int later) const {
    const Node& last = steps_[earlier].nodes.back();
    const Node& next = steps_[later].nodes.front();
    const bool is_wanted = target_.goal == Goal::kRam || (is<Conv>(last.op) && is<MaxPool, AveragePool>(next.op));
    return is_wanted && &last + 1 == &next && next.inputs[0] == last.output && uses_[last.output] == 1 &&
           runs_by_rows(graph_, last) && runs_by_rows(graph_, next);
  }

  struct Chain {
    int first;
    int last;
    Step step;
  };

  // Of the chains through the step `peak`, the one that needs least RAM, if it saves enough to be worth its cycles.
  // Unless RAM is the goal, only a convolution and its pooling are joined.
  [[nodiscard]] std::optional<Chain> best_chain(const std::set<int>& remaining, int peak, RowChains& chains) const {
    constexpr size_t kReach = 4;       // steps on each side
    constexpr size_t kMostLinks = 64;  // each link's call lies within the one before, on the stack
    std::vector<int> firsts = {peak};
    std::vector<int> lasts = {peak};
    for (auto step = std::make_reverse_iterator(remaining.find(peak));
         step != remaining.rend() && firsts.size() <= kReach && can_chain(*step, firsts.back()); ++step)
      firsts.push_back(*step);
    for (auto step = remaining.upper_bound(peak);
         step != remaining.end() && lasts.size() <= kReach && can_chain(lasts.back(), *step); ++step)
      lasts.push_back(*step);

    const int64_t own = least_ram(peak);
    int64_t best_ram = own - (target_.goal == Goal::kRam ? own / 32 : std::max<int64_t>(own / 4, 1024));
    std::optional<Chain> best;
    for (const int first : firsts) {
      for (const int last : lasts) {
        const std::span<const Node> nodes(&steps_[first].nodes.front(), &steps_[last].nodes.back() + 1);
        if (first == last || nodes.size() > kMostLinks) continue;
        Variant chain = chains.variant_of(nodes);
        if (const int64_t ram = ram_during(first, last, chain); ram < best_ram) {
          best_ram = ram;
          best = {first, last, {nodes, {std::move(chain)}}};
        }
      }
    }
    return best;
  }

  // Lowers the highest peak for as long as it can. A chain changes no other step's needs, so until the end it just
  // takes its first step's place, and the lifetimes stay as they are.
  void chain_at_peaks() {
    std::set<int> remaining;
    std::set<std::pair<int64_t, int>> hungriest_first;
    const auto rank = [&](int now) { return std::pair(-least_ram(now), now); };
    for (int now = 0; now < std::ssize(steps_); ++now) {
      remaining.insert(now);
      hungriest_first.insert(rank(now));
    }
    RowChains chains(graph_, target_);
    while (!remaining.empty()) {
      std::optional<Chain> chain = best_chain(remaining, hungriest_first.begin()->second, chains);
      if (!chain) break;
      for (auto step = remaining.find(chain->first); step != remaining.end() && *step <= chain->last;
           step = remaining.erase(step)) {
        hungriest_first.erase(rank(*step));
        steps_[*step] = {};
      }
      steps_[chain->first] = std::move(chain->step);
      remaining.insert(chain->first);
      hungriest_first.insert(rank(chain->first));
    }
    std::erase_if(steps_, [](const Step& step) { return step.nodes.empty(); });
    find_lifetimes();
  }

  // Each step takes its fastest variant that stays within an allowance over the least RAM that the graph could need.
  void choose_variants() {
    int64_t least = 0;
    for (int now = 0; now < std::ssize(steps_); ++now) least = std::max(least, least_ram(now));
    int64_t allowed = least + std::max<int64_t>(least / 8, 1024);
    if (target_.goal == Goal::kRam) allowed = least;
    if (target_.goal == Goal::kSpeed) allowed = INT64_MAX;
    for (int now = 0; now < std::ssize(steps_); ++now) {
      const std::vector<Variant>& variants = steps_[now].variants;
      const auto rank = [&](const Variant& variant) {
        return std::pair(ram_during(now, now, variant) > allowed, variant.cycles);
      };
      steps_[now].chosen = std::ranges::min_element(variants, {}, rank) - variants.begin();
    }
  }

  const Graph& graph_;
  const Target& target_;
  bool keeps_input_;
  std::vector<int> uses_;
  std::vector<TensorId> origin_;  // by tensor: the one that it is a reshaped view of, or itself
  std::vector<Step> steps_;
  std::vector<Buffer> buffers_;
  std::vector<int> buffer_of_;        // by origin
  std::vector<int64_t> live_before_;  // by step: the bytes of all that was made earlier and is still needed
};

}  // namespace

int alignment_of(const Graph& graph) {
  return std::ranges::any_of(graph.tensors,
                             [](const Tensor& tensor) { return !tensor.is_constant() && size_of(tensor.type) > 4; })
             ? 8
             : 4;
}

std::string address_in(const std::string& memory, Type type, int64_t offset) {
  return fmt::format("at<{}>({}, {})", c_name_of(type), memory, offset);
}

std::string write_step(const std::string& kind, const Graph& graph, const Node& node, const Variant& variant,
                       Source& source) {
  std::string parameters;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Tensor& operand = graph.operand(node, i);
    if (!operand.is_constant()) parameters += fmt::format("const {}* operand{}, ", c_name_of(operand.type), i);
  }
  parameters += c_name_of(graph.result(node).type) + "* result";
  if (variant.scratch > 0) parameters += ", uint8_t* scratch";
  if (variant.state > 0) parameters += ", uint8_t* state";
  return source.step(kind, node.name, parameters, variant.emit(source));
}

Schedule make_schedule(const Graph& graph, const Target& target, const std::string& memory,
                       const std::optional<std::string>& kept_input, Source& source) {
  return Scheduler(graph, target, kept_input.has_value()).write(memory, kept_input, source);
}

}  // namespace smidge
