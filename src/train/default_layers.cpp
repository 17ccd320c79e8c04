// The part of train/architecture.h that chooses layers where a project names none.
#include <fmt/format.h>

#include <algorithm>

#include "train/architecture.h"

namespace smidge {

std::vector<std::string> default_layers(int window, int channels) {
  if (window < 16) return {"dense 32 batchnorm relu", "dense 32 batchnorm relu", "dropout 0.1"};
  std::vector<std::string> layers = {"detail"};
  int length = window - 1;
  const auto add_conv = [&](int filters, int kernel, int stride) {
    layers.push_back(fmt::format("conv {} {} stride={} batchnorm relu", filters, kernel, stride));
    length = (length - kernel) / stride + 1;
  };
  // Long windows are shortened quickly, so that cost and memory grow slowly with them.
  while (length > 512) add_conv(16, 8, 4);
  add_conv(24, channels > 16 ? 2 : 5, 2);
  for (int stage = 0; stage < 2 && length >= 12; ++stage) add_conv(32, 5, 2);
  layers.insert(layers.end(), {"mean", "dropout 0.2"});
  return layers;
}

std::vector<std::string> layers_for_sound(int frames) {
  if (frames < 8) return layers_for_spectra(frames);
  std::vector<std::string> layers = {"conv 32 3 batchnorm relu"};
  for (int length = frames - 2; layers.size() < 4 && length >= 6; length = (length - 3) / 2 + 1)
    layers.emplace_back("conv 32 3 stride=2 batchnorm relu");
  layers.insert(layers.end(), {"mean", "dropout 0.2"});
  return layers;
}

std::vector<std::string> layers_for_spectrogram(int frames, int bands) {
  if (frames < 24 || bands < 24) return layers_for_sound(frames);
  std::vector<std::string> layers;
  const auto add_conv = [&](int filters, int width, int time_stride, int band_stride) {
    const int height = std::min(frames, 3);
    layers.push_back(
        fmt::format("conv {} {}x{} stride={}x{} batchnorm relu", filters, height, width, time_stride, band_stride));
    frames = (frames - height) / time_stride + 1;
    bands = (bands - width) / band_stride + 1;
  };
  add_conv(16, 4, 1, 2);
  while (bands > 6) add_conv(32, 3, frames > 8 ? 2 : 1, 2);
  add_conv(48, bands, frames > 8 ? 2 : 1, 1);
  if (frames >= 6) add_conv(48, 1, 1, 1);
  layers.insert(layers.end(), {"meanmax", "dropout 0.2"});
  return layers;
}

std::vector<std::string> layers_for_spectra(int frames) {
  std::vector<std::string> layers = {"dropout 0.1", "dense 48 batchnorm relu", "dropout 0.2"};
  if (frames > 1) layers.insert(layers.begin(), "mean");
  return layers;
}

}  // namespace smidge
