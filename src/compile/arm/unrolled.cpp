// At this size a loop's set-up, the loads of weights and a general rescaling would cost more than the products. Here a
// product is three one-cycle instructions, and a rescaling is one.
#include "compile/arm/unrolled.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "compile/arm/rescale.h"
#include "graph/lower/bind.h"
#include "quantize/unrolling.h"

namespace smidge::arm {
namespace {

int shift_of(const Response& response) { return 1 - response.multiplier.shift; }
int64_t half_step_of(const Response& response) { return (int64_t{1} << shift_of(response)) >> 1; }

bool is_plain_shift(const Response& response) {
  const nn::Encoding& encoding = response.encoding;
  return response.rounds_once && response.multiplier.mantissa == 1 << 30 && shift_of(response) >= 0 &&
         shift_of(response) < 31 && response.sums.magnitude() + half_step_of(response) <= INT32_MAX &&
         encoding.zero_point == 0 && encoding.high == INT16_MAX && (encoding.low == 0 || encoding.low == INT16_MIN);
}

// r0 points at the input, r1 holds a value, and r2 a product. The sums start at r3; ip has the result's address, and lr
// that of the next biases.
class UnrolledWriter {
 public:
  UnrolledWriter(const IntegerConv& conv, const std::vector<Response>& responses)
      : conv_(conv), responses_(responses) {}

  Assembly write() {
    a_("push {{r4, r5, r6, r7, lr}}");
    a_("mov ip, r1");
    const auto outputs = static_cast<int>(responses_.size());
    const int groups = divide_up(outputs, kMostSums);
    for (int group = 0; group < groups; ++group) {
      const int first = outputs * group / groups;
      const int count = outputs * (group + 1) / groups - first;
      std::vector<Register> sums(count);
      for (int i = 0; i < count; ++i) sums[i] = kFirstSum + i;
      if (group > 0) a_("mov r2, lr");
      a_("ldm r2!, {{r{}}}", fmt::join(sums, ", r"));
      if (group + 1 < groups) a_("mov lr, r2");
      add_products(first, count);
      store(first, count);
    }
    a_("pop {{r4, r5, r6, r7, pc}}");
    return a_;
  }

 private:
  static constexpr Register kFirstSum = 3;
  static constexpr int kMostSums = 5;

  // If the sums leave r7 free, it takes two inputs at a time.
  void add_products(int first, int count) {
    const auto multiply = [&](int index) {
      for (int i = 0; i < count; ++i) add_product(kFirstSum + i, conv_.filter(first + i)[index]);
    };
    for (int index = 0; index < conv_.depth(); ++index) {
      if (count < kMostSums && index + 1 < conv_.depth()) {
        a_("ldr r7, {}", input_.at(2 * index, 4));
        a_("sxth r1, r7");
        multiply(index++);
        a_("asrs r1, r7, #16");
      } else {
        a_("ldrh r1, {}", input_.at(2 * index, 2));
        a_("sxth r1, r1");
      }
      multiply(index);
    }
  }

  void add_product(Register sum, int weight) {
    const auto size = static_cast<unsigned>(std::abs(weight));
    if (size == 0) return;
    if (!std::has_single_bit(size)) {
      a_("movs r2, #{}", size);
      a_("muls r2, r1, r2");
    } else if (size > 1) {
      a_("lsls r2, r1, #{}", std::countr_zero(size));
    }
    a_("{0} r{1}, r{1}, r{2}", weight < 0 ? "subs" : "adds", sum, size > 1 ? 2 : 1);
  }

  void store(int first, int count) {
    a_("mov r1, ip");
    Cursor result(a_, 1, 2);
    for (int i = 0; i < count; ++i) {
      const Response& response = responses_[first + i];
      if (shift_of(response) > 0) a_("asrs r{0}, r{0}, #{1}", kFirstSum + i, shift_of(response));
      saturate(kFirstSum + i, response);
      a_("strh r{}, {}", kFirstSum + i, result.at(2 * (first + i), 2));
    }
  }

  // Only where the weights allow a sum to go that far.
  void saturate(Register value, const Response& response) {
    const bool is_rectified = response.encoding.low == 0;
    const int64_t lowest = (response.sums.low + half_step_of(response)) >> shift_of(response);
    const int64_t highest = (response.sums.high + half_step_of(response)) >> shift_of(response);
    if (is_rectified && lowest < 0) {
      a_("asrs r2, r{}, #31", value);
      a_("bics r{}, r2", value);
    }
    if (highest <= INT16_MAX && (is_rectified || lowest >= INT16_MIN)) return;
    const std::string done = a_.new_label();
    if (is_rectified) {
      a_("lsrs r2, r{}, #15", value);
    } else {
      a_("sxth r2, r{}", value);
      a_("cmp r2, r{}", value);
    }
    a_.counted(2, [&] { a_("beq {}", done); });
    a_.counted(0, [&] {
      a_("asrs r2, r{}, #31", value);
      a_.set(value, INT16_MAX);
      a_("eors r{}, r2", value);
    });
    a_.place(done);
  }

  const IntegerConv& conv_;
  const std::vector<Response>& responses_;
  Assembly a_{Kernels::kThumb1};
  Cursor input_{a_, 0, 2};
};

}  // namespace

std::optional<Variant> unrolled_variant(const IntegerConv& conv, const Target& target) {
  const nn::Window& window = conv.window;
  const bool is_one_row = window.y.input * window.x.input == 1 && window.y.output * window.x.output == 1 &&
                          window.y.kernel * window.x.kernel == 1 && window.groups == 1;
  if (!unrolls_tiny_layers(target) || !is_one_row || conv.weights.size() > kMostUnrolledWeights ||
      conv.input_type != Type::kInt16 || conv.output_type != Type::kInt16 || conv.zero_point != 0)
    return std::nullopt;
  const std::optional<std::vector<Response>> responses = responses_of(conv);
  if (!responses || !std::ranges::all_of(*responses, is_plain_shift)) return std::nullopt;
  std::vector<int32_t> starts;
  for (const Response& response : *responses)
    starts.push_back(static_cast<int32_t>(response.bias + half_step_of(response)));
  const Assembly code = UnrolledWriter(conv, *responses).write();
  return Variant{code.cycles() + 8, 0, {kNoOverlap}, [text = code.text(), starts](Source& source) {
                   return fmt::format("{}(operand0, result, {});",
                                      source.routine("unrolled", "const void*, void*, const int32_t*", text),
                                      source.constant(lowering::describe(starts)));
                 }};
}

}  // namespace smidge::arm
