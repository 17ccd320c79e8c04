// How training windows are varied (docs/sound.md).
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace smidge {

// What the layers take. Each kind allows all the augmentation of those before it.
enum class InputKind : uint8_t { kFeatures, kSamples, kDecibels };

// Each amount is off at 0.
struct Augmentation {
  // The shares of windows that get these.
  double noise = 0;
  double background = 0;
  double mixup = 0;
  double echo = 0;
  double unknown = 0;  // they are replaced by sound of no class
  // The largest changes, as shares of the window, its speed, its bands, or its dynamic range.
  double shift = 0;
  double stretch = 0;
  double time_mask = 0;
  double frequency_mask = 0;
  double pitch = 0;
  double compression = 0;
  // The same in decibels.
  double gain = 0;
  double colour = 0;

  InputKind input = InputKind::kFeatures;
  // Only for decibels.
  bool skips_silence = false;  // a label says only that a call is somewhere in its segment
  int bands = 1;               // of each channel
  float floor = 0;
  std::vector<float> white_noise;  // at least a window of its rows
};

struct AugmentationKey {
  const char* name;
  double Augmentation::*amount;
  double most;
  double for_sound;
  InputKind needs;
};
const std::vector<AugmentationKey>& augmentation_keys();

// Sets the amounts: those `given` by name, and the rest as suits sound or else to 0.
// Fails if one that is given makes no sense for the input.
void set_amounts(Augmentation& augmentation, const std::map<std::string, double>& given, bool as_for_sound);

// Those that are not 0, by name.
std::map<std::string, double> amounts_of(const Augmentation& augmentation);

}  // namespace smidge
