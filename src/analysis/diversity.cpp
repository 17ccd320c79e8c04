#include "analysis/diversity.h"

#include <algorithm>
#include <cmath>

#include "analysis/detections.h"
#include "base/error.h"
#include "base/text.h"
#include "data/cells.h"
#include "data/label_files.h"
#include "data/names.h"
#include "data/sound.h"
#include "data/table.h"

namespace smidge {
namespace {

// Calls visit(hour of the day, seconds in it).
template <class Visit>
void spread_over_hours(const ClockTime& start, double seconds, Visit visit) {
  const double days = std::floor(seconds / 86400);
  for (int hour = 0; days > 0 && hour < kHoursInDay; ++hour) visit(hour, 3600 * days);
  const double end = start.shown + seconds - 86400 * days;
  for (double at = start.shown; at < end;) {
    const double next = std::min(3600 * (std::floor(at / 3600) + 1), end);
    visit(static_cast<int>(std::fmod(at / 3600, kHoursInDay)), next - at);
    at = next;
  }
}

// Audacity's labels, and some of Raven's tables, name no recording, but are named after it.
Path recording_beside(const Path& labels) {
  const std::string name = labels.filename();
  for (const char* ending : {".WAV", ".wav", ".flac"}) {
    Path recording = labels.parent_path() / (name.substr(0, name.find('.')) + ending);
    if (std::filesystem::exists(recording)) return recording;
  }
  return labels;
}

}  // namespace

size_t Community::detections() const {
  size_t total = 0;
  for (const auto& [label, calls] : *this) total += calls.detections;
  return total;
}

size_t Community::richness() const {
  return std::ranges::count_if(*this, [](const auto& entry) { return entry.second.detections > 0; });
}

double Community::shannon() const {
  const auto total = static_cast<double>(detections());
  double entropy = 0;
  for (const auto& [label, calls] : *this) {
    const auto count = static_cast<double>(calls.detections);
    entropy += count > 0 ? count / total * std::log(total / count) : 0;
  }
  return entropy;
}

void Census::add(const std::string& label, const std::optional<ClockTime>& start, double seconds) {
  if (is_background_label(label)) return;
  const std::string& name = spellings_.try_emplace(label_key(label), label).first->second;
  ++whole_[name].detections;
  whole_[name].seconds += seconds;
  if (!start) {
    ++without_times_;
    return;
  }
  ++hours_[start->hour()][name].detections;
  spread_over_hours(*start, seconds, [&](int hour, double part) { hours_[hour][name].seconds += part; });
}

void Census::add_recording(const ClockTime& start, double seconds) {
  spread_over_hours(start, seconds, [&](int hour, double part) { recorded_[hour] += part; });
}

std::optional<ClockTime> Census::time_in(const Path& recording, double offset) {
  const auto [known, is_new] = clocks_.try_emplace(recording);
  if (is_new) known->second = clock_time_of(recording, sound_header_of(recording).value_or(SoundHeader{}).comment);
  return known->second ? std::optional(known->second->after(offset)) : std::nullopt;
}

// Unlike a list of labels for training, this may be long, and its recordings may be on another disk by now.
void Census::add_table(const Path& path) {
  Table table(path);
  Texts headings;
  if (table.next()) std::ranges::transform(table.fields(), std::back_inserter(headings), bare_name);
  if (std::ranges::count(headings, "label") == 0)
    fail("a list of detections needs the column label; smidge run -o detections.csv writes one");
  while (table.next()) {
    const auto field = [&](const char* heading) {
      const size_t column = std::ranges::find(headings, heading) - headings.begin();
      return std::string(column < std::min(headings.size(), table.fields().size()) ? table.fields()[column] : "");
    };
    const auto seconds_in = [&](const char* heading) {
      const std::optional<double> value = field(heading).empty() ? 0 : parse_cell(field(heading));
      if (!value || !(*value >= 0 && *value < 1e9))
        fail("line {}: the {} '{}' is not a number of seconds", table.line(), heading, field(heading));
      return *value;
    };
    const double start = seconds_in("start");
    const std::string time = field("time");
    const std::optional<ClockTime> clock =
        time.empty() ? time_in(path.parent_path() / field("file"), start) : parse_clock_time(time);
    if (!clock && !time.empty())
      fail("line {}: the time '{}' is not one such as 2020-04-04T22:30:00", table.line(), time);
    if (field("label").empty()) fail("line {} has no label; give it one, or remove it", table.line());
    add(field("label"), clock, std::max(seconds_in("end") - start, 0.0));
  }
}

void Census::add_list(const Path& path) {
  within(path.string(), [&] {
    if (ending_of(path) == ".csv" && !is_raven_table(path)) return add_table(path);
    const Path namesake = recording_beside(path);
    for (const LabelRow& row : read_annotations(path, {})) {
      const double start = row.start.value_or(0);
      add(row.label.empty() ? "event" : row.label,
          time_in(row.file.empty() ? namesake : path.parent_path() / row.file, start),
          std::max(row.end.value_or(0) - start, 0.0));
    }
  });
}

}  // namespace smidge
