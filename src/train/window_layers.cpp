// Training passes of the layers that slide a window: dense, convolution, depthwise and pooling.
#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "graph/padded_input.h"
#include "graph/shapes.h"
#include "train/layer.h"

namespace smidge::training {
namespace {

// Pads the input, if need be, and knows where each window lies in it.
class WindowLayer : public Layer {
 public:
  WindowLayer(const Wiring& wiring, float padding) : Layer(wiring), window_(window_of(wiring.graph, wiring.node)) {
    source_ = {x_.values, x_.gradients, static_cast<size_t>(layout_.size)};
    if (source_.count(wiring.largest_batch) > INT32_MAX) fail("its input is too large for the batch size");
    if (is_padded()) {
      padded_ = Floats(source_.count(wiring.largest_batch));
      std::ranges::fill(padded_.span(), padding);
      padded_gradients_ = Floats(x_.gradients != nullptr ? padded_.size() : 0);
      source_.values = padded_.data();
      if (x_.gradients != nullptr) source_.gradients = padded_gradients_.data();
    }
    for (const int example : multiples(wiring.largest_batch, layout_.size)) {
      for (const int start : layout_.starts) starts_.push_back(example + start);
    }
  }

 protected:
  [[nodiscard]] int pixels(int batch) const { return batch * window_.y.output * window_.x.output; }
  [[nodiscard]] Patches patches(int batch) const {
    return {starts_.data(), pixels(batch), layout_.taps.data(), static_cast<int>(layout_.taps.size()),
            window_.input_channels};
  }

  void pad_input(int batch) {
    for_each_row(batch, [&](size_t bare, size_t padded, size_t bytes) {
      std::memcpy(source_.values + padded, x_.values + bare, bytes);
    });
  }
  void clear_gradients(int batch) const {
    if (source_.gradients != nullptr) std::fill_n(source_.gradients, source_.count(batch), 0.0F);
  }
  void crop_gradients(int batch) {
    if (x_.gradients == nullptr) return;
    for_each_row(batch, [&](size_t bare, size_t padded, size_t bytes) {
      std::memcpy(x_.gradients + bare, source_.gradients + padded, bytes);
    });
  }

  nn::Window window_;
  PaddedInput layout_{window_};
  Port source_;  // the input with its padding
  std::vector<int> starts_;

 private:
  [[nodiscard]] bool is_padded() const { return source_.size != x_.size; }

  template <class Copy>
  void for_each_row(int batch, Copy copy) const {
    if (!is_padded()) return;
    const size_t bare_size = static_cast<size_t>(window_.x.input) * window_.input_channels;

    for (int example = 0; example < batch; ++example) {
      for (size_t row = 0; row < static_cast<size_t>(window_.y.input); ++row) {
        copy(x_.count(example) + row * bare_size, source_.count(example) + layout_.corner + row * layout_.row_size,
             bare_size * sizeof(float));
      }
    }
  }

  Floats padded_;
  Floats padded_gradients_;
};

// Dense layers, and convolutions with one group.
class ProductLayer : public WindowLayer {
 public:
  explicit ProductLayer(const Wiring& wiring)
      : WindowLayer(wiring, 0),
        weights_(wiring.operands[1]),
        bias_(wiring.operands[2]),
        filters_(window_.output_channels),
        depth_(static_cast<int>(weights_.size) / filters_),
        output_rows_(multiples(pixels(wiring.largest_batch), filters_)),
        weight_rows_(multiples(depth_, filters_)),
        filter_columns_(multiples(filters_, 1)),
        by_filter_(weights_.size) {
    for (const int tap : layout_.taps) {
      for (int channel = 0; channel < window_.input_channels; ++channel) patch_.push_back(tap + channel);
    }
    while (run_ < depth_ && patch_[run_] == run_) ++run_;
  }

  void forward(int batch, bool /*learning*/) override {
    pad_input(batch);
    multiply_({source_.values, starts_.data(), patch_.data(), weights_.values, filters_, y_.values, output_rows_.data(),
               pixels(batch), depth_, filters_, bias_.values, range_});
  }

  void backward(int batch) override {
    for (int first = 0; first < pixels(batch); first += kChunk) {
      const int count = std::min(kChunk, pixels(batch) - first);
      multiply_({.a = source_.values,
                 .a_rows = patch_.data(),
                 .a_columns = &starts_[first],
                 .b = y_.gradients + output_rows_[first],
                 .b_stride = filters_,
                 .c = weights_.gradients,
                 .c_rows = weight_rows_.data(),
                 .rows = depth_,
                 .depth = count,
                 .columns = filters_,
                 .accumulate = first > 0});
      math_.sum_rows(count, filters_, y_.gradients + output_rows_[first],
                     first > 0 ? chunk_sums_.data() : bias_.gradients);
      if (first > 0) math_.add_into(filters_, chunk_sums_.data(), bias_.gradients);
    }
    if (x_.gradients != nullptr) pass_back(batch);
  }

 private:
  static constexpr int kChunk = 256;  // pixels, so that their gradients stay in the first cache

  void pass_back(int batch) {
    math_.transpose(depth_, filters_, weights_.values, by_filter_.data());
    const bool one_to_one =
        layout_.taps.size() == 1 && source_.count(batch) == static_cast<size_t>(pixels(batch)) * depth_;
    // A few examples at a time, so that their gradients stay in the cache from one stretch of the patch to the next.
    const int at_once = divide_up(kChunk, pixels(1));
    for (int done = 0; done < batch; done += at_once) {
      const int examples = std::min(at_once, batch - done);
      if (!one_to_one) std::fill_n(source_.gradients + source_.count(done), source_.count(examples), 0.0F);
      for (int first = 0; first < depth_; first += run_) {
        multiply_({.a = y_.gradients,
                   .a_rows = &output_rows_[pixels(done)],
                   .a_columns = filter_columns_.data(),
                   .b = &by_filter_[first],
                   .b_stride = depth_,
                   .c = source_.gradients + patch_[first],
                   .c_rows = &starts_[pixels(done)],
                   .rows = pixels(examples),
                   .depth = filters_,
                   .columns = run_,
                   .accumulate = !one_to_one});
      }
    }
    crop_gradients(batch);
  }

  void (*multiply_)(const Product&) = fastest_product_math().multiply;
  Port weights_;
  Port bias_;
  int filters_;
  int depth_;
  int run_ = 0;  // a patch is made of stretches of this many neighbouring values
  std::vector<int> patch_;
  std::vector<int> output_rows_;
  std::vector<int> weight_rows_;
  std::vector<int> filter_columns_;
  Floats by_filter_;
  Floats chunk_sums_{bias_.size};
};

class DepthwiseLayer : public WindowLayer {
 public:
  explicit DepthwiseLayer(const Wiring& wiring)
      : WindowLayer(wiring, 0), weights_(wiring.operands[1]), bias_(wiring.operands[2]), ones_(bias_.size) {
    if (window_.groups != window_.input_channels || window_.groups != window_.output_channels) {
      fail("a grouped convolution can be trained only with one filter for each channel");
    }
    std::ranges::fill(ones_.span(), 1);
  }

  void forward(int batch, bool /*learning*/) override {
    pad_input(batch);
    math_.depthwise(patches(batch), source_.values, weights_.values, y_.values);
    math_.affine(pixels(batch), window_.groups, y_.values, ones_.data(), bias_.values, nullptr, nullptr, range_,
                 y_.values);
  }

  void backward(int batch) override {
    math_.sum_rows(pixels(batch), window_.groups, y_.gradients, bias_.gradients);
    std::fill_n(weights_.gradients, weights_.size, 0.0F);
    clear_gradients(batch);
    math_.depthwise_backward(patches(batch), source_.values, weights_.values, y_.gradients, source_.gradients,
                             weights_.gradients);
    crop_gradients(batch);
  }

 private:
  Port weights_;
  Port bias_;
  Floats ones_;
};

class MaxPoolLayer : public WindowLayer {
 public:
  explicit MaxPoolLayer(const Wiring& wiring)
      : WindowLayer(wiring, kUnlimited.low), winners_(y_.count(wiring.largest_batch) + kSlack) {}

  void forward(int batch, bool /*learning*/) override {
    pad_input(batch);
    math_.max_pool(patches(batch), source_.values, y_.values, winners_.data());
    clamp_result(batch);
  }

  void backward(int batch) override {
    const bool overlap = window_.y.stride < window_.y.extent() || window_.x.stride < window_.x.extent();
    const bool covers_all = y_.size * layout_.taps.size() == source_.size;
    if (overlap || !covers_all) clear_gradients(batch);
    math_.max_pool_backward(patches(batch), winners_.data(), y_.gradients, overlap, source_.gradients);
    crop_gradients(batch);
  }

 private:
  std::vector<int32_t> winners_;
};

// A depthwise sum, times the share that each of a window's real inputs has in it.
class AveragePoolLayer : public WindowLayer {
 public:
  explicit AveragePoolLayer(const Wiring& wiring)
      : WindowLayer(wiring, 0), ones_(layout_.taps.size() * window_.groups), shares_(y_.count(wiring.largest_batch)) {
    std::ranges::fill(ones_.span(), 1);
    for (int pixel = 0; pixel < pixels(wiring.largest_batch); ++pixel) {
      const nn::Taps rows = window_.y.taps(pixel / window_.x.output % window_.y.output);
      const nn::Taps columns = window_.x.taps(pixel % window_.x.output);
      std::fill_n(&shares_[static_cast<size_t>(pixel) * window_.groups], window_.groups,
                  1 / static_cast<float>((rows.end - rows.begin) * (columns.end - columns.begin)));
    }
  }

  void forward(int batch, bool /*learning*/) override {
    pad_input(batch);
    math_.depthwise(patches(batch), source_.values, ones_.data(), y_.values);
    math_.multiply(y_.count(batch), y_.values, shares_.data(), y_.values);
    clamp_result(batch);
  }

  void backward(int batch) override {
    math_.multiply(y_.count(batch), y_.gradients, shares_.data(), y_.gradients);
    clear_gradients(batch);
    math_.depthwise_backward(patches(batch), source_.values, ones_.data(), y_.gradients, source_.gradients, nullptr);
    crop_gradients(batch);
  }

 private:
  Floats ones_;
  Floats shares_;
};

}  // namespace

std::unique_ptr<Layer> make_window_layer(const Wiring& wiring) {
  const Operator& op = wiring.node.op;
  if (is<Conv>(op) && as<Conv>(op)->groups > 1) return std::make_unique<DepthwiseLayer>(wiring);
  if (is<Dense, Conv>(op)) return std::make_unique<ProductLayer>(wiring);
  if (is<MaxPool>(op)) return std::make_unique<MaxPoolLayer>(wiring);
  if (is<AveragePool>(op)) return std::make_unique<AveragePoolLayer>(wiring);
  return nullptr;
}

}  // namespace smidge::training
