#include "train/augmenter.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace smidge::training {
namespace {

double amplitude_of(double decibels) { return std::pow(10, decibels / 20); }

// Calls change(a value's distance from its channel's mean, its index), and puts the value at the distance returned.
template <class Change>
void change_deviations(const effects::Window& window, const std::vector<ChannelSummary>& channels, Change change) {
  const std::span<float> values = window.all();
  for (size_t i = 0; i < values.size(); ++i) {
    const double mean = channels[i % channels.size()].mean;
    values[i] = static_cast<float>(mean + change(values[i] - mean, i));
  }
}

// The window's RMS, in deviations of its channels.
double strength_of(const effects::Window& window, const std::vector<ChannelSummary>& channels) {
  double sum = 1e-30;
  const std::span<float> values = window.all();
  for (size_t i = 0; i < values.size(); ++i) {
    const ChannelSummary& channel = channels[i % channels.size()];
    if (channel.deviation > 0) sum += std::pow((values[i] - channel.mean) / channel.deviation, 2);
  }
  return std::sqrt(sum / static_cast<double>(values.size()));
}

}  // namespace

Augmenter::Augmenter(const Dataset& dataset, const std::vector<Example>& examples, int window,
                     const Augmentation& settings, Random& random)
    : dataset_(dataset),
      examples_(examples),
      rows_(window),
      settings_(settings),
      random_(random),
      spare_(static_cast<size_t>(window) * dataset.channels()) {
  const int none = none_among(dataset.labels);
  Segments segments;
  for (const Example& example : examples) {
    const Segment& segment = *example.segment;
    const bool is_none = dataset.task == Task::kMultilabel ? segment.present.empty() : segment.label == none;
    const auto [entry, is_new] = activity_.try_emplace(&segment);
    if (is_new) segments.push_back(segment);
    if (is_new && settings.skips_silence && !is_none) entry->second = activity_in(dataset, segment, window);
    const size_t start = (example.samples - dataset.samples_at(segment, segment.begin)) / dataset.channels();
    if (is_none || (!entry->second.empty() && entry->second[start] == Activity::kSilent))
      backgrounds_.push_back({&segment, start});
  }
  channels_ = summarize_channels(dataset, segments);
}

// A faint window is seldom taken, and a silent one never.
Augmenter::Place Augmenter::place_in(const Segment& segment) {
  constexpr double kFaintChance = 0.03;
  const std::vector<Activity>& activity = activity_.at(&segment);
  while (true) {
    const size_t start = random_.below(segment.length() - rows_ + 1);
    if (activity.empty() || activity[start] == Activity::kSounding ||
        (activity[start] == Activity::kFaint && happens(kFaintChance)))
      return {&segment, start};
  }
}

// Rows past either end of the segment come from its other end. Rows of features are not interpolated, which would
// smooth their noise.
void Augmenter::copy_rows(const Place& place, double shift, double speed, const Window& to) const {
  const Segment& segment = *place.segment;
  const auto length = static_cast<int64_t>(segment.length());
  const auto row_at = [&](double position) {
    return dataset_.samples_at(segment, segment.begin + (static_cast<int64_t>(position) % length + length) % length);
  };
  const double first = static_cast<double>(place.start) + std::round(shift) + (1 - speed) * rows_ / 2;
  for (int r = 0; r < rows_; ++r) {
    const double position = first + r * speed;
    const std::span<float> row = to.row(r);
    if (settings_.input != InputKind::kSamples) {
      std::copy_n(row_at(std::round(position)), row.size(), row.begin());
      continue;
    }
    const double whole = std::floor(position);
    const float* before = row_at(whole);
    const float* after = row_at(whole + 1);
    for (size_t i = 0; i < row.size(); ++i)
      row[i] = std::lerp(before[i], after[i], static_cast<float>(position - whole));
  }
}

// A place is anywhere in its segment already, so only one near an end has anything to gain from a shift. Further in, a
// shift could only lose the call.
void Augmenter::cut(const Place& place, const Window& to) {
  const double reach = settings_.shift * rows_;
  const auto before = static_cast<double>(place.start);
  const auto after = static_cast<double>(place.segment->length() - rows_ - place.start);
  const double shift = random_.uniform(std::min(before - reach, 0.0), std::max(reach - after, 0.0));
  copy_rows(place, shift, std::pow(1 + settings_.stretch, either_way(1)), to);
  if (!in_decibels()) return;
  effects::shift_bands(to, static_cast<int>(std::lround(either_way(settings_.pitch * settings_.bands))));
  if (settings_.colour > 0) colour(to, settings_.colour);
  if (happens(settings_.echo)) effects::add_echo(to, static_cast<float>(random_.uniform(1.5, 6)));
}

// A smooth curve over the bands, as another microphone or distance would give.
void Augmenter::colour(const Window& window, double most, float slope) {
  std::vector<float> curve(window.bands);
  for (int waves = 1; waves <= 3; ++waves) {
    const float height = either_way(most / waves);
    for (int band = 0; band < window.bands; ++band) {
      const float along = (static_cast<float>(band) + 0.5F) / static_cast<float>(window.bands);
      curve[band] += height * std::cos(std::numbers::pi_v<float> * static_cast<float>(waves) * along);
      if (waves == 1) curve[band] += slope * along;
    }
  }
  effects::equalize(window, curve);
}

// From white to about brown.
void Augmenter::make_noise(const Window& to) {
  if (!in_decibels()) {
    change_deviations(to, channels_,
                      [&](double, size_t i) { return channels_[i % channels_.size()].deviation * random_.normal(); });
    return;
  }
  const size_t start = random_.below(settings_.white_noise.size() / to.width - rows_ + 1);
  std::copy_n(&settings_.white_noise[start * to.width], to.all().size(), to.values);
  colour(to, 4, static_cast<float>(random_.uniform(-30, 0)));
}

// Noise in a shape of its own, which may glide, and which swells and fades once or over and over. Knocks, barks, gusts,
// engines and voices are all roughly that.
void Augmenter::make_event(const Window& to) {
  make_noise(to);
  colour(to, 12);
  const double ripple = happens(0.5) ? random_.uniform(0, 14) : 0;  // as harmonics give
  const double spacing = random_.uniform(2.5, 10);                  // bands
  const double glide = either_way(0.3);                             // bands a row
  const double period = 4 * std::pow(rows_, random_.uniform());
  const double length = 1 + period * std::pow(random_.uniform(), 2);
  const double rise = 30 * std::pow(30, -random_.uniform());  // decibels a row
  const double fall = 15 * std::pow(30, -random_.uniform());
  const double phase = random_.uniform(0, period);
  const auto centre = static_cast<double>(random_.below(rows_));
  for (int r = 0; r < rows_; ++r) {
    const double since = std::fmod(r - centre + period * rows_, period);
    const double level = since <= length ? 0 : std::max(-fall * (since - length), -rise * (period - since));
    const std::span<float> row = to.row(r);
    for (int i = 0; i < to.width; ++i) {
      const double turns = (i % to.bands + phase + glide * since) / spacing;
      row[i] += static_cast<float>(level - 4 * ripple * std::abs(turns - std::round(turns)));
    }
  }
}

// Silence, noise, a made-up event, the hush between calls, or a known sound at a pitch and a speed that are not its
// own.
void Augmenter::make_unknown(const Segment& segment, const Window& to) {
  const double kind = random_.uniform();
  if (kind < 0.03) {
    std::ranges::fill(to.all(), settings_.floor);
  } else if (kind < 0.6) {
    const bool is_steady = kind < 0.15;
    is_steady ? make_noise(to) : make_event(to);
    if (!is_steady && happens(0.7)) {
      const Window under = window_at(spare_.data());
      make_noise(under);
      add_under(to, under, random_.uniform(10, 60));
    }
    const auto level =
        static_cast<float>(random_.uniform(settings_.floor / (is_steady ? 1 : 2), 10)) - effects::peak_of(to);
    for (float& value : to.all()) value += level;
  } else if (kind < 0.75 && !backgrounds_.empty()) {
    cut(backgrounds_[random_.below(backgrounds_.size())], to);
  } else {
    copy_rows(place_in(segment), 0, std::pow(3, either_way(1)), to);
    effects::displace_changes(to, random_.between(to.bands / 4, to.bands * 3 / 4));
  }
}

void Augmenter::add_under(const Window& window, const Window& other, double decibels) const {
  if (in_decibels()) {
    return effects::add_power(window, other,
                              effects::peak_of(window) - effects::peak_of(other) - static_cast<float>(decibels));
  }
  const double gain = strength_of(window, channels_) / strength_of(other, channels_) / amplitude_of(decibels);
  change_deviations(window, channels_, [&](double own, size_t i) {
    return own + gain * (other.values[i] - channels_[i % channels_.size()].mean);
  });
}

// Returns the share of the first.
float Augmenter::mix(const Window& window, const Window& other) {
  const auto share = static_cast<float>(random_.uniform(0.5, 0.97));
  if (in_decibels()) {
    add_under(window, other, 20 * std::log10(share / (1 - share)));
  } else {
    const std::span<float> values = window.all();
    for (size_t i = 0; i < values.size(); ++i) values[i] = std::lerp(other.values[i], values[i], share);
  }
  return share;
}

void Augmenter::change_level(const Window& window) {
  const float gain = either_way(settings_.gain);
  const float compression = either_way(settings_.compression);
  if (in_decibels()) {
    if (compression != 0) effects::compress_levels(window, compression);
    for (float& value : window.all()) value = std::max(value + gain, settings_.floor);
  } else if (gain != 0 || compression != 0) {
    const double strength = strength_of(window, channels_);
    const double factor = amplitude_of(gain);
    change_deviations(window, channels_, [&](double own, size_t i) {
      const double usual = strength * channels_[i % channels_.size()].deviation;
      return own == 0 || usual == 0 ? own : factor * own * std::pow(std::abs(own) / usual, -compression);
    });
  }
}

void Augmenter::mask(const Window& window) {
  if (const int rows = random_.between(0, static_cast<int>(settings_.time_mask * rows_)); rows > 0)
    effects::mask_rows(window, random_.between(0, rows_ - rows), rows);
  if (const int bands = random_.between(0, static_cast<int>(settings_.frequency_mask * window.bands)); bands > 0)
    effects::mask_bands(window, random_.between(0, window.bands - bands), bands);
}

Mixture Augmenter::draw(const Segment& segment, float* values) {
  const Window window = window_at(values);
  const Window other = window_at(spare_.data());
  Mixture mixture;
  if (happens(settings_.unknown)) {
    make_unknown(segment, window);
  } else {
    mixture.first = &segment;
    cut(place_in(segment), window);
  }
  if (mixture.first != nullptr && happens(settings_.mixup)) {
    mixture.second = examples_[random_.below(examples_.size())].segment;
    cut(place_in(*mixture.second), other);
    mixture.share = mix(window, other);
  }
  if (!backgrounds_.empty() && happens(settings_.background)) {
    cut(backgrounds_[random_.below(backgrounds_.size())], other);
    add_under(window, other, random_.uniform(6, 30));
  }
  if (happens(settings_.noise)) {
    make_noise(other);
    add_under(window, other, random_.uniform(10, 40));
  }
  change_level(window);
  mask(window);
  return mixture;
}

}  // namespace smidge::training
