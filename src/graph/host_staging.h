#pragma once

#include <algorithm>
#include <cstring>

#include "graph/host_kernels.h"
#include "graph/host_math.h"
#include "graph/padded_input.h"

namespace smidge::host {

using Operands = std::span<const std::byte* const>;

// How the inner loops hold their input.
enum class Held : uint8_t { kBytes, kUnsignedBytes, kHalves, kFloats };

inline int bytes_in(Held held) { return held == Held::kFloats ? 4 : (held == Held::kHalves ? 2 : 1); }

// A layer's input, padded and converted in this thread's own memory if it needs either.
class Staging {
 public:
  Staging(const nn::Window& window, Type type, Held held, int padding)
      : window_(window),
        layout_(window, bytes_in(held)),
        held_(held),
        padding_(held == Held::kUnsignedBytes ? padding + 128 : padding),
        input_size_(size_of(type)),
        row_values_(static_cast<size_t>(window.x.input) * window.input_channels) {}

  [[nodiscard]] const PaddedInput& layout() const { return layout_; }

  [[nodiscard]] Layer layer(const std::byte* input, const std::vector<int>& offsets, const int32_t* weights,
                            std::byte* output) const {
    return {stage(input),
            layout_.starts.data(),
            static_cast<int>(layout_.starts.size()),
            offsets.data(),
            static_cast<int>(offsets.size()),
            weights,
            window_.output_channels,
            output};
  }

 private:
  [[nodiscard]] const std::byte* stage(const std::byte* input) const {
    const size_t values = row_values_ * window_.y.input;
    const bool is_padded = static_cast<size_t>(layout_.size) != values * bytes_in(held_);
    const bool is_converted = held_ == Held::kUnsignedBytes || input_size_ != bytes_in(held_);
    if (!is_padded && !is_converted) return input;
    thread_local Bytes staged;
    staged.resize(std::max(staged.size(), layout_.size + kHostSlack));
    if (is_padded && held_ == Held::kHalves) {
      math_.fill_halves(layout_.size / 2, static_cast<int16_t>(padding_), edit_as<int16_t>(staged).data());
    } else if (is_padded) {
      std::memset(staged.data(), padding_, layout_.size);
    }
    const size_t run = static_cast<size_t>(layout_.row_size) == row_values_ * bytes_in(held_) ? values : row_values_;
    std::byte* to = &staged[layout_.corner];
    for (size_t done = 0; done < values; done += run, to += layout_.row_size) {
      const auto* from = reinterpret_cast<const int8_t*>(input + done * input_size_);
      if (!is_converted) {
        std::memcpy(to, from, run * input_size_);
      } else if (held_ == Held::kHalves) {
        math_.to_halves(run, from, reinterpret_cast<int16_t*>(to));
      } else {
        math_.to_unsigned(run, from, reinterpret_cast<uint8_t*>(to));
      }
    }
    return staged.data();
  }

  const HostMath& math_ = fastest_host_math();
  nn::Window window_;
  PaddedInput layout_;
  Held held_;
  int padding_;
  int input_size_;
  size_t row_values_;
};

}  // namespace smidge::host
