// Operators on sampled signals (docs/features.md). They exist only in integers: each takes int16 or int32
// [time, channels]. Frequencies are in cycles a sample. Coefficients are float64 operands.
#pragma once

#include <cstdint>
#include <vector>

namespace smidge {

struct SignalOperator {};

// input, taps [count] with the one for the newest sample first. It gives every `stride`th output whose taps all lie on
// the input.
struct Fir : SignalOperator {
  static constexpr const char* kName = "fir";
  int stride = 1;
  void fields(auto&& visit) { visit("stride", stride); }
};

// input, sections [count, 5] as b0, b1, b2, a1, a2
struct Biquads : SignalOperator {
  static constexpr const char* kName = "biquads";
  void fields(auto&& /*visit*/) {}
};

// Each channel's mean over each length, from the first sample at which the longest is complete.
struct MovingMeans : SignalOperator {
  static constexpr const char* kName = "moving_means";
  std::vector<int> lengths = {1};
  void fields(auto&& visit) { visit("lengths", lengths); }
};

// The same for the mean over the last half of each length, less that over all of it. Lengths are powers of two.
struct MeanBank : MovingMeans {
  static constexpr const char* kName = "mean_bank";
};

// Gives a row for each frame, which holds the first channel's values, then the second's, and so on.
struct Framed : SignalOperator {
  int frame = 1;
  int hop = 1;
  void fields(auto&& visit) { visit("frame", frame), visit("hop", hop); }
};

// Mean, RMS and peak.
struct Levels : Framed {
  static constexpr const char* kName = "levels";
};

// Crest factor, skew and kurtosis.
struct Ratios : Framed {
  static constexpr const char* kName = "ratios";
};

// Of complex channels, each given as its real and imaginary part. Its row is described in signal/covariance.h.
struct Covariance : Framed {
  static constexpr const char* kName = "covariance";
};

// The values of these two are stored in model files.
enum class Taper : uint8_t { kHann, kHamming, kNone };
enum class BandSpacing : uint8_t { kBins, kLinear, kLog, kMel, kHtkMel };

struct Spectral : Framed {
  Taper taper = Taper::kHann;
  void fields(auto&& visit) { Framed::fields(visit), visit("taper", taper); }
};

// The real and imaginary part of each bin.
struct Fourier : Spectral {
  static constexpr const char* kName = "fft";
};

// Power in decibels: a spectrogram, band powers or a log-mel spectrogram.
struct LogBands : Spectral {
  static constexpr const char* kName = "log_bands";
  BandSpacing spacing = BandSpacing::kBins;
  int count = 0;  // unless each bin is a band
  float low = 0;
  float high = 0.5;
  float rate = 1;      // Hz, which the mel scales need
  float floor = -100;  // dB
  void fields(auto&& visit) {
    Spectral::fields(visit), visit("spacing", spacing), visit("count", count), visit("low", low), visit("high", high);
    visit("rate", rate), visit("floor", floor);
  }
};

// The first `kept` coefficients of the orthonormal DCT-II of each run of `length` int16 values in a row.
struct CosineTransform : SignalOperator {
  static constexpr const char* kName = "dct";
  int length = 1;
  int kept = 1;
  void fields(auto&& visit) { visit("length", length), visit("kept", kept); }
};

}  // namespace smidge
