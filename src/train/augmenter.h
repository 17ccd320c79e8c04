// Makes each training window afresh as it is needed, from the training examples alone.
#pragma once

#include <map>
#include <vector>

#include "base/random.h"
#include "data/dataset.h"
#include "train/activity.h"
#include "train/augmentation.h"
#include "train/effects.h"

namespace smidge::training {

// What a window holds. A null segment is sound of no class.
struct Mixture {
  const Segment* first = nullptr;
  const Segment* second = nullptr;
  float share = 1;  // the first one's, in amplitude
};

class Augmenter {
 public:
  // All of these must outlive it.
  Augmenter(const Dataset& dataset, const std::vector<Example>& examples, int window, const Augmentation& settings,
            Random& random);

  // Writes a window, which is usually a variation of one from this segment.
  Mixture draw(const Segment& segment, float* values);

 private:
  using Window = effects::Window;
  struct Place {
    const Segment* segment;
    size_t start;  // from the segment's own
  };

  bool happens(double share) { return share > 0 && random_.uniform() < share; }
  float either_way(double most) { return static_cast<float>(random_.uniform(-most, most)); }
  [[nodiscard]] bool in_decibels() const { return settings_.input == InputKind::kDecibels; }
  [[nodiscard]] Window window_at(float* values) const { return {values, rows_, dataset_.channels(), settings_.bands}; }

  Place place_in(const Segment& segment);
  void copy_rows(const Place& place, double shift, double speed, const Window& to) const;
  void cut(const Place& place, const Window& to);
  void colour(const Window& window, double most, float slope = 0);
  void make_noise(const Window& to);
  void make_event(const Window& to);
  void make_unknown(const Segment& segment, const Window& to);
  void add_under(const Window& window, const Window& other, double decibels) const;
  float mix(const Window& window, const Window& other);
  void change_level(const Window& window);
  void mask(const Window& window);

  const Dataset& dataset_;
  const std::vector<Example>& examples_;
  int rows_;
  const Augmentation& settings_;
  Random& random_;
  std::map<const Segment*, std::vector<Activity>> activity_;
  std::vector<Place> backgrounds_;
  std::vector<ChannelSummary> channels_;
  std::vector<float> spare_;
};

}  // namespace smidge::training
