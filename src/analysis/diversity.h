// Which species a list of detections holds, how evenly, and at which hours of the day.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "data/clock_time.h"

namespace smidge {

constexpr int kHoursInDay = 24;

struct Calls {
  size_t detections = 0;
  double seconds = 0;
};

// By label.
struct Community : std::map<std::string, Calls> {
  [[nodiscard]] size_t detections() const;
  [[nodiscard]] size_t richness() const;  // the species that have a detection
  // -sum(p ln p), where p is a species' share of the detections.
  [[nodiscard]] double shannon() const;
};

class Census {
 public:
  // A CSV file of detections, a Raven table or Audacity labels. The classes of the background are passed over.
  void add_list(const Path& path);

  // A detection counts for the hour in which it starts, and its seconds for the hours in which they lie.
  void add(const std::string& label, const std::optional<ClockTime>& start, double seconds);
  void add_recording(const ClockTime& start, double seconds);

  [[nodiscard]] const Community& whole() const { return whole_; }
  [[nodiscard]] const Community& at_hour(int hour) const { return hours_[hour]; }
  [[nodiscard]] double seconds_recorded(int hour) const { return recorded_[hour]; }
  [[nodiscard]] size_t without_times() const { return without_times_; }

 private:
  void add_table(const Path& path);
  std::optional<ClockTime> time_in(const Path& recording, double offset);

  Community whole_;
  std::array<Community, kHoursInDay> hours_;
  std::array<double, kHoursInDay> recorded_{};
  size_t without_times_ = 0;
  std::map<std::string, std::string> spellings_;  // the first of each label
  std::map<Path, std::optional<ClockTime>> clocks_;
};

}  // namespace smidge
