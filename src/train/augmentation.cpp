#include "train/augmentation.h"

#include "base/error.h"

namespace smidge {

const std::vector<AugmentationKey>& augmentation_keys() {
  using enum InputKind;
  static const std::vector<AugmentationKey> keys = {
      {"noise", &Augmentation::noise, 1, 0.3, kFeatures},
      {"shift", &Augmentation::shift, 1, 0.25, kFeatures},
      {"stretch", &Augmentation::stretch, 0.5, 0.2, kFeatures},
      {"mixup", &Augmentation::mixup, 1, 0.5, kFeatures},
      {"time_mask", &Augmentation::time_mask, 0.5, 0.1, kFeatures},
      {"gain", &Augmentation::gain, 60, 12, kSamples},
      {"compression", &Augmentation::compression, 0.9, 0.2, kSamples},
      {"background", &Augmentation::background, 1, 0.4, kSamples},
      {"frequency_mask", &Augmentation::frequency_mask, 0.5, 0.1, kDecibels},
      {"pitch", &Augmentation::pitch, 0.5, 0.05, kDecibels},
      {"colour", &Augmentation::colour, 60, 8, kDecibels},
      {"echo", &Augmentation::echo, 1, 0.15, kDecibels},
      {"unknown", &Augmentation::unknown, 0.9, 0.15, kDecibels},
  };
  return keys;
}

void set_amounts(Augmentation& augmentation, const std::map<std::string, double>& given, bool as_for_sound) {
  for (const AugmentationKey& key : augmentation_keys()) {
    const auto found = given.find(key.name);
    const double amount = found != given.end() ? found->second : (as_for_sound ? key.for_sound : 0);
    if (amount > 0 && augmentation.input < key.needs) {
      fail("{} under [augment] needs {}features in decibels, such as logmel or bands; remove it, or set features",
           key.name, key.needs == InputKind::kSamples ? "samples, or " : "");
    }
    augmentation.*key.amount = amount;
  }
}

std::map<std::string, double> amounts_of(const Augmentation& augmentation) {
  std::map<std::string, double> amounts;
  for (const AugmentationKey& key : augmentation_keys()) {
    if (augmentation.*key.amount > 0) amounts[key.name] = augmentation.*key.amount;
  }
  return amounts;
}

}  // namespace smidge
