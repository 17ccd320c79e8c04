#include "features/front_end.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "base/words.h"
#include "features/filter_design.h"
#include "graph/kernel.h"
#include "signal/fft.h"

namespace smidge {
namespace {

// A short window is one frame. A longer one is cut into powers of two near 32 ms.
int default_frame(int window, double rate) {
  if (window <= kLongestSingleFrame) return window;
  int frame = kLongestSingleFrame;
  while (2 * frame <= std::min(window, 2048) && frame * std::sqrt(2.0) < 0.032 * rate) frame *= 2;
  return frame;
}

double parse_real(const std::string& word) {
  const std::optional<double> number = parse_number(word);
  if (!number || !std::isfinite(*number)) fail("'{}' is not a number", word);
  return *number;
}

std::vector<double> take_numbers(Words& words, std::string_view what) {
  std::vector<double> numbers;
  do numbers.push_back(parse_real(words.take_next(what)));
  while (!words.empty());
  return numbers;
}

class FrontEndBuilder {
 public:
  FrontEndBuilder(const Tensor& samples, double rate) : signal_(graph_.add_input(samples)), rate_(rate) {}

  void add(const std::string& description) {
    Words words(description);
    const std::vector<std::string> names = keys_of(kinds());
    name_ = names[choose(words.take_next("the kind of feature"), names, "feature")];
    (this->*kinds().at(name_))(words);
    if (!words.empty()) fail("'{}' does not belong here; see docs/features.md for what it takes", words.take_next(""));
  }

  Graph finish() {
    if (graph_.outputs.empty()) graph_.outputs = {signal_};
    return std::move(graph_);
  }

 private:
  using Method = void (FrontEndBuilder::*)(Words&);
  static const std::map<std::string, Method>& kinds() {
    static const std::map<std::string, Method> methods = {{"lowpass", &FrontEndBuilder::pass<Passing::kLow>},
                                                          {"highpass", &FrontEndBuilder::pass<Passing::kHigh>},
                                                          {"bandpass", &FrontEndBuilder::band_pass},
                                                          {"notch", &FrontEndBuilder::notch_out},
                                                          {"biquad", &FrontEndBuilder::biquad},
                                                          {"fir", &FrontEndBuilder::fir},
                                                          {"decimate", &FrontEndBuilder::decimate},
                                                          {"movingmean", &FrontEndBuilder::moving_means<MovingMeans>},
                                                          {"meanbank", &FrontEndBuilder::moving_means<MeanBank>},
                                                          {"statistics", &FrontEndBuilder::statistics},
                                                          {"covariance", &FrontEndBuilder::covariance},
                                                          {"fft", &FrontEndBuilder::fft},
                                                          {"spectrogram", &FrontEndBuilder::spectrogram},
                                                          {"bands", &FrontEndBuilder::bands},
                                                          {"logmel", &FrontEndBuilder::log_mel},
                                                          {"mfcc", &FrontEndBuilder::mfcc}};
    return methods;
  }

  TensorId append(const std::string& name, Operator op, std::vector<TensorId> operands) {
    const bool is_taken = std::ranges::count(graph_.nodes, name, &Node::name) > 0;
    const TensorId result = graph_.add_node(is_taken ? fmt::format("{}_{}", name, graph_.nodes.size()) : name,
                                            std::move(op), std::move(operands));
    lower(graph_, graph_.nodes.back());  // so that a bad one fails with its description
    return result;
  }

  [[nodiscard]] double known_rate() const {
    if (rate_ == 0) fail("it needs the sample rate; give --rate, or rate under [data]");
    return rate_;
  }

  // In cycles a sample.
  [[nodiscard]] double frequency(const std::string& word, bool is_corner = true) const {
    const double hertz = word == "0" || word == "0hz" ? 0 : parse_rate(word);
    const double highest = known_rate() / 2;
    if (hertz > highest || (is_corner && (hertz == highest || hertz < highest * 1e-4)))
      fail("{:g} Hz is out of reach: at this point the signal holds {:g} to {:g} Hz", hertz, highest * 1e-4, highest);
    return hertz / rate_;
  }

  [[nodiscard]] int length(const std::string& word) const { return parse_duration(word).samples(rate_); }

  void filter(Operator op, const std::vector<double>& coefficients) {
    if (!graph_.outputs.empty()) fail("filters must come before the features of frames");
    std::vector<TensorId> operands = {signal_};
    const int count = static_cast<int>(coefficients.size());
    if (count > 0) {
      operands.push_back(graph_.add_tensor(
          {Type::kFloat64, is<Biquads>(op) ? Shape{count / 5, 5} : Shape{count}, {}, 0, to_bytes(coefficients)}));
    }
    signal_ = append(name_, std::move(op), std::move(operands));
  }

  static int take_order(Words& words) {
    const int order = parse_count(words.take_option("order").value_or("2"));
    if (order > 16) fail("the order may be at most 16");
    return order;
  }

  template <Passing kPassing>
  void pass(Words& words) {
    const std::optional<std::string> taps = words.take_option("taps");
    const int order = taps ? parse_count(*taps) : take_order(words);
    const double corner = frequency(words.take_next("the corner frequency"));
    if (!taps) return filter(Biquads{}, butterworth(kPassing, corner, order));
    if (kPassing == Passing::kHigh && order % 2 == 0) fail("it needs an odd number of taps");
    filter(Fir{}, windowed_sinc(kPassing, corner, order));
  }

  void band_pass(Words& words) {
    const int order = take_order(words);
    const double low = frequency(words.take_next("the lower frequency"));
    const double high = frequency(words.take_next("the upper frequency"));
    if (low >= high) fail("the lower frequency must come first");
    std::vector<double> sections = butterworth(Passing::kHigh, low, order);
    for (const double value : butterworth(Passing::kLow, high, order)) sections.push_back(value);
    filter(Biquads{}, sections);
  }

  void notch_out(Words& words) {
    const double quality = parse_real(words.take_option("q").value_or("10"));
    if (quality < 1) fail("q must be at least 1");
    filter(Biquads{}, notch(frequency(words.take_next("the frequency")), quality));
  }

  void biquad(Words& words) {
    const std::vector<double> sections = take_numbers(words, "b0");
    if (sections.size() % 5 != 0) fail("it needs b0, b1, b2, a1 and a2 for each section, with a0 as 1");
    filter(Biquads{}, sections);
  }

  void fir(Words& words) { filter(Fir{}, take_numbers(words, "the first tap")); }

  // The Hamming window's slope is 3.3 / taps wide. It is placed to end at the new Nyquist frequency.
  void decimate(Words& words) {
    const std::optional<std::string> given = words.take_option("taps");
    const int factor = parse_count(words.take_next("the factor"));
    const int taps = given ? parse_count(*given) : 20 * std::min(factor, 1600) + 1;
    filter(Fir{{}, factor}, windowed_sinc(Passing::kLow, std::max(0.5 / factor - 1.7 / taps, 0.25 / factor), taps));
    rate_ /= factor;
  }

  template <class Means>
  void moving_means(Words& words) {
    Means op;
    op.lengths.clear();
    do op.lengths.push_back(length(words.take_next("the length")));
    while (!words.empty());
    filter(op, {});
  }

  // Features side by side share their frames, which the first of them sets.
  Framed take_frames(Words& words, std::optional<int> usual = std::nullopt) {
    const std::optional<std::string> frame = words.take_option("frame");
    const std::optional<std::string> hop = words.take_option("hop");
    Framed frames =
        frames_.value_or(Framed{{}, usual.value_or(default_frame(graph_.tensors[signal_].shape[0], rate_))});
    if (frame) frames.frame = length(*frame);
    if (hop || !frames_) frames.hop = hop ? length(*hop) : divide_up(frames.frame, 2);
    if (frames_ && (frames.frame != frames_->frame || frames.hop != frames_->hop))
      fail("features side by side share their frames; give frame= and hop= on the first alone");
    frames_ = frames;
    return frames;
  }

  Spectral take_spectral(Words& words) {
    return {take_frames(words), static_cast<Taper>(choose(words.take_option("window").value_or("hann"),
                                                          {"hann", "hamming", "none"}, "window"))};
  }

  // The floor lies just under the samples' own rounding noise: for 16-bit audio, at -100 dB.
  LogBands take_bands(Words& words, BandSpacing spacing) {
    LogBands op{take_spectral(words), spacing};
    const double step = 20 * std::log10(graph_.input().scale());
    op.floor = static_cast<float>(std::clamp(std::round(step) - 10, -255.0, 255.0));
    if (const std::optional<std::string> floor = words.take_option("floor"))
      op.floor = static_cast<float>(parse_real(*floor));
    if (spacing == BandSpacing::kBins) return op;
    if (const std::optional<std::string> low = words.take_option("low"))
      op.low = static_cast<float>(frequency(*low, false));
    if (const std::optional<std::string> high = words.take_option("high"))
      op.high = static_cast<float>(frequency(*high, false));
    return op;
  }

  LogBands take_mel_bands(Words& words) {
    const bool is_htk = choose(words.take_option("mel").value_or("slaney"), {"slaney", "htk"}, "mel scale") == 1;
    LogBands op = take_bands(words, is_htk ? BandSpacing::kHtkMel : BandSpacing::kMel);
    op.rate = static_cast<float>(known_rate());
    return op;
  }

  void feature(const std::string& name, Operator op) {
    graph_.outputs.push_back(append(name, std::move(op), {signal_}));
  }

  void statistics(Words& words) {
    const Framed frames = take_frames(words);
    feature("levels", Levels{frames});
    feature("ratios", Ratios{frames});
  }

  // It has no use for short frames, so by default the whole window is one.
  void covariance(Words& words) {
    const int window = std::min(graph_.tensors[signal_].shape[0], signal::kLargestFft);
    feature(name_, Covariance{take_frames(words, window)});
  }

  void fft(Words& words) { feature(name_, Fourier{take_spectral(words)}); }
  void spectrogram(Words& words) { feature(name_, take_bands(words, BandSpacing::kBins)); }

  void bands(Words& words) {
    const bool is_log = choose(words.take_option("spacing").value_or("linear"), {"linear", "log"}, "spacing") == 1;
    LogBands op = take_bands(words, is_log ? BandSpacing::kLog : BandSpacing::kLinear);
    op.count = parse_count(words.take_next("the number of bands"));
    feature(name_, op);
  }

  void log_mel(Words& words) {
    LogBands op = take_mel_bands(words);
    op.count = parse_count(words.take_next("the number of bands"));
    feature(name_, op);
  }

  void mfcc(Words& words) {
    LogBands op = take_mel_bands(words);
    op.count = parse_count(words.take_option("bands").value_or("40"));
    const int kept = parse_count(words.take_next("the number of coefficients"));
    graph_.outputs.push_back(append(name_, CosineTransform{{}, op.count, kept}, {append("logmel", op, {signal_})}));
  }

  Graph graph_;
  TensorId signal_;  // after the filters so far
  double rate_;      // at that point
  std::optional<Framed> frames_;
  std::string name_;
};

}  // namespace

Graph make_front_end(const std::vector<std::string>& descriptions, const Tensor& samples, double rate) {
  FrontEndBuilder builder(samples, rate);
  for (size_t i = 0; i < descriptions.size(); ++i)
    within(fmt::format("feature {} (\"{}\")", i + 1, descriptions[i].substr(0, 60)),
           [&] { builder.add(descriptions[i]); });
  return builder.finish();
}

std::string describe_features(const std::vector<std::string>& descriptions) {
  return descriptions.empty() ? "raw samples" : fmt::to_string(fmt::join(descriptions, ", "));
}

std::vector<std::string> audio_features(int window, double rate) {
  const int frame = default_frame(window, rate);
  // The lowest mel bands are the narrowest, and each must still hold a bin.
  const int bands = std::clamp(static_cast<int>(frame * std::min(3000 / rate, 0.25)), 1, 40);
  return {fmt::format("logmel {} frame={} hop={} floor=-80", bands, frame, divide_up(frame, 2))};
}

std::vector<std::string> spectral_features(int window, double rate, int most_bands) {
  const int frame = default_frame(window, rate);
  const std::string frames = fmt::format("frame={} hop={}", frame, divide_up(frame, 2));
  // A machine's resonances may be anywhere, and the mean of its vibration is only the sensor's offset.
  if (frame < window) return {fmt::format("bands {} {}", most_bands, frames)};
  // Movement lies in the lowest few bins, and its mean is a posture.
  return {"statistics " + frames, fmt::format("bands {} spacing=log", std::min(frame, most_bands) / 4)};
}

}  // namespace smidge
