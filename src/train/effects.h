// What augmentation can do to one window, in place.
#pragma once

#include <span>

namespace smidge::effects {

// [rows, width]. A row of spectra holds the bands of one channel after another.
struct Window {
  float* values;
  int rows;
  int width;
  int bands = 1;

  [[nodiscard]] std::span<float> all() const { return {values, static_cast<size_t>(rows) * width}; }
  [[nodiscard]] std::span<float> row(int index) const {
    return all().subspan(static_cast<size_t>(index) * width, width);
  }
};

// Replaces these rows, or these bands of each channel, by each column's mean over the window.
void mask_rows(const Window& window, int first, int count);
void mask_bands(const Window& window, int first, int count);

// The rest are for decibels.

// The loudest value, but for the lowest bands, where wind and handling would drown every call.
float peak_of(const Window& window);

// Adds the power of `other`, raised by `gain`, as two unrelated sounds add up. It is right to 0.1 dB.
void add_power(const Window& window, const Window& other, float gain);

// Adds `curve` [bands] to every row of every channel.
void equalize(const Window& window, std::span<const float> curve);

// Moves the spectrum up by this many bands, and repeats the band at the edge.
void shift_bands(const Window& window, int count);

// Moves each row this share of the way to the loudest one's level. A negative share expands.
void compress_levels(const Window& window, float share);

// No band falls faster than this many decibels a row.
void add_echo(const Window& window, float decay);

// Rotates what changes in the window by this many bands, and leaves its mean spectrum in place.
void displace_changes(const Window& window, int count);

}  // namespace smidge::effects
