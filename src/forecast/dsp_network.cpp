// It is entered with the weights in r0, the ring's slot in r1, the step in r2 and the scalers in r3. Multiplications
// take halves of registers, so nothing is unpacked: a register holds two inputs, and a weight's upper half is used as
// it lies.
#include "forecast/dsp_network.h"

namespace smidge::forecast {
namespace {

class DspNetwork {
 public:
  explicit DspNetwork(const Learner& learner)
      : table_(learner.table),
        inputs_(learner.view().network.inputs),
        neurons_(learner.neurons),
        row_(4 * learner.view().network.row()),
        pairs_((inputs_ + 1) / 2),
        frame_(8 + (is_resident() ? 0 : 8 * pairs_)) {}

  std::string write() {
    add("push {{r4-r11, lr}}\n  sub sp, #{}", frame_);
    add("adds r1, #{}", 4 * inputs_);
    pass_error_back();
    rewind();
    pair_inputs();
    update_and_sum();
    rewind();
    activate();
    add("mov r0, r2\n  add sp, #{}\n  pop {{r4-r11, pc}}", frame_);
    // Each line is carried back to position 0, so that the position needs no mask.
    add(".balign 4\n9:");
    for (uint32_t i = 0; i < table_.segments.size(); ++i) {
      const learn::Segment& segment = table_.segments[i];
      add(".word {}", segment.offset - segment.slope * (i << table_.signal_bits));
    }
    for (const learn::Segment& segment : table_.segments) add(".word {}", segment.slope);
    return text_;
  }

 private:
  template <class... Args>
  void add(fmt::format_string<Args...> line, Args&&... args) {
    text_ += "  " + fmt::format(line, std::forward<Args>(args)...) + "\n";
  }

  // Whether the old and new inputs all stay in r4 to r11. Otherwise they are on the stack.
  [[nodiscard]] bool is_resident() const { return pairs_ <= 4; }

  // Writes `neuron(offset of its weights from r0, offset of its word from r1)` for all neurons, `group` in each turn of
  // a loop. That gives the register to store in its word. The loop ends at an address on the stack if lr is not free.
  // Each turn takes its neurons last to first, so that the last store can move r1 on.
  template <class Neuron>
  void for_each_neuron(int group, bool has_counter, const Neuron& neuron) {
    const int turns = neurons_ / group > 1 ? neurons_ / group : 0;
    if (turns > 0) {
      has_counter ? add("mov lr, #{}", turns) : add("add lr, r1, #{}\n  str lr, [sp]", 4 * group * turns);
      text_ += "1:\n";
      for (int j = group - 1; j > 0; --j) add("str {}, [r1, #{}]", neuron(j * row_, 4 * j), 4 * j);
      add("str {}, [r1], #{}\n  addw r0, r0, #{}", neuron(0, 0), 4 * group, group * row_);
      has_counter ? add("subs lr, #1") : add("ldr r2, [sp]\n  cmp r1, r2");
      add("bne 1b");
    }
    for (int j = 0; j < neurons_ - turns * group; ++j) add("str {}, [r1, #{}]", neuron(j * row_, 4 * j), 4 * j);
    passed_ = turns * group;
  }

  void rewind() {
    for (int left = passed_ * row_; left > 0; left -= 4092) add("subw r0, r0, #{}", std::min(left, 4092));
    if (passed_ > 0) add("subs r1, #{}", 4 * passed_);
  }

  void pass_error_back() {
    add("movs r7, #128\n  lsl r8, r2, #9");
    for_each_neuron(7, true, [&](int weights, int word) {
      const int outgoing = weights + row_ - 4;
      add("ldr r4, [r1, #{}]\n  ldr r5, [r0, #{}]", word, outgoing);
      add("smultb r6, r5, r4\n  smlatb r6, r6, r2, r7\n  ssat r6, #13, r6, asr #8");
      add("smlawt r5, r8, r4, r5");
      add("str r5, [r0, #{}]", outgoing);
      return "r6";
    });
  }

  // The new inputs take the place of the old in the ring.
  void pair_inputs() {
    add("sub r12, r1, #{}", 4 * inputs_);
    for (int pair = 0; pair < pairs_; ++pair) {
      const int old_pair = is_resident() ? 4 + 2 * pair : 4;
      const int first = 2 * pair;
      const int second = std::min(first + 1, inputs_ - 1);
      const auto value = [](int input) { return 4 * (learn::kScalerWords * (input + 1) - 1); };
      add("ldr r{}, [r12, #{}]\n  ldr r2, [r12, #{}]", old_pair, 4 * first, 4 * second);
      add("ldr r{}, [r3, #{}]\n  ldr lr, [r3, #{}]", old_pair + 1, value(first), value(second));
      add("str r{}, [r12, #{}]\n  str lr, [r12, #{}]", old_pair + 1, 4 * first, 4 * second);
      add("pkhbt r{0}, r{0}, r2, lsl #16\n  pkhbt r{1}, r{1}, lr, lsl #16", old_pair, old_pair + 1);
      if (!is_resident()) add("strd r4, r5, [sp, #{}]", 8 + 8 * pair);
    }
  }

  // The neuron's step is in r12 and its sum in lr.
  void update_and_sum() {
    for_each_neuron(is_resident() ? 3 : 1, false, [&](int weights, int word) {
      const int bias = weights + 4 * inputs_;
      add("ldr r12, [r1, #{}]\n  ldr lr, [r0, #{}]", word, bias);
      for (int pair = 0; pair < pairs_; ++pair) {
        const int old_pair = is_resident() ? 4 + 2 * pair : 4;
        const int at = weights + 8 * pair;
        const int count = std::min(2, inputs_ - 2 * pair);
        for (int i = 0; i < count; ++i) add("ldr r{}, [r0, #{}]", 2 + i, at + 4 * i);
        if (!is_resident()) add("ldr r4, [sp, #{}]\n  ldr r5, [sp, #{}]", 8 + 8 * pair, 12 + 8 * pair);
        if (pair == 0) add("add lr, r12\n  str lr, [r0, #{}]", bias);
        for (int i = 0; i < count; ++i) {
          const char half = i == 0 ? 'b' : 't';
          add("smlab{0} r{1}, r12, r{2}, r{1}", half, 2 + i, old_pair);
          add("str r{}, [r0, #{}]", 2 + i, at + 4 * i);
          add("smlat{} lr, r{}, r{}, lr", half, 2 + i, old_pair + 1);
        }
      }
      return "lr";
    });
  }

  // The output gathers in r2.
  void activate() {
    add("movs r2, #0\n  adr.w r8, 9f\n  add r9, r8, #{}", 4 * table_.segments.size());
    for_each_neuron(5, true, [&](int weights, int word) {
      add("ldr r4, [r1, #{}]\n  ldr r5, [r0, #{}]", word, weights + row_ - 4);
      add("eor r6, r4, r4, asr #31\n  usat r6, #{}, r6, asr #{}", learn::kPositionBits, learn::kPositionShift);
      add("lsrs r7, r6, #{}\n  ldr r3, [r8, r7, lsl #2]\n  ldr r7, [r9, r7, lsl #2]", table_.signal_bits);
      add("mla r3, r7, r6, r3\n  asrs r4, #31\n  eor r3, r3, r4, lsl #16");
      add("smultt r5, r5, r3\n  add r2, r2, r5, asr #4");
      return "r3";
    });
  }

  const FittedTable& table_;
  int inputs_;
  int neurons_;
  int row_;  // bytes
  int pairs_;
  int frame_;
  int passed_ = 0;  // neurons that r0 and r1 have moved past
  std::string text_;
};

}  // namespace

std::string dsp_network(const Learner& learner) { return DspNetwork(learner).write(); }

}  // namespace smidge::forecast
