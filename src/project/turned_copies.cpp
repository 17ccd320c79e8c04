#include "project/turned_copies.h"

#include <algorithm>

#include "data/angles.h"

namespace smidge {

TurnedCopies with_turned_copies(const Dataset& dataset, const Split& split, double resolution) {
  const int channels = dataset.channels();
  TurnedCopies all{{.task = dataset.task, .recordings = {{.channels = channels}}, .labels = dataset.labels}};
  all.dataset.rate = dataset.rate;
  Recording& copies = all.dataset.recordings[0];
  const auto add = [&](const Segments& from, Segments& to) {
    for (int turn = 0; turn < channels; turn += 2) {
      for (const Segment& segment : from) {
        Segment copy = segment;
        copy.target = static_cast<float>(wrap_degrees(segment.target + 360.0 * turn / channels));
        if (resolution > 0 && turn > 0) {
          const auto label = std::ranges::find(dataset.labels, sector_label(copy.target, resolution));
          if (label == dataset.labels.end()) continue;
          copy.label = static_cast<int>(label - dataset.labels.begin());
        }
        copy.recording = 0;
        copy.begin = copies.length();
        copy.end = copy.begin + segment.length();
        for (size_t position = segment.begin; position < segment.end; ++position) {
          const float* sample = dataset.samples_at(segment, position);
          std::rotate_copy(sample, sample + channels - turn, sample + channels, std::back_inserter(copies.samples));
        }
        to.push_back(std::move(copy));
      }
    }
  };
  add(split.train, all.split.train);
  add(split.validation, all.split.validation);
  return all;
}

}  // namespace smidge
