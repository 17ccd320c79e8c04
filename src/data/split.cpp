#include "data/split.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "base/error.h"
#include "data/anomalies.h"
#include "data/label_sets.h"

namespace smidge {
namespace {

using ClassSizes = std::map<int, double>;  // samples by label

// Segments that must stay on one side.
struct Unit {
  Segments segments;
  ClassSizes sizes;
};

void append(Segments& to, const Segments& more) { to.insert(to.end(), more.begin(), more.end()); }

ClassSizes sizes_of(const Segments& segments) {
  ClassSizes sizes;
  for (const Segment& segment : segments) sizes[segment.label] += static_cast<double>(segment.length());
  return sizes;
}

class Splitter {
 public:
  Splitter(const Dataset& dataset, const SplitSettings& settings, int window)
      : dataset_(dataset), settings_(settings), window_(window) {
    const bool has_groups =
        std::ranges::any_of(dataset.segments, [](const Segment& one) { return !one.group.empty(); });
    if (settings_.by == SplitBy::kGroup && !has_groups)
      fail("a split by group needs a labels.csv with a group column, or names or group_column under [data]");
    if (settings_.by == SplitBy::kAutomatic) settings_.by = has_groups ? SplitBy::kGroup : SplitBy::kRecording;
    select_usable();
  }

  Split split() {
    Split split{.method = fmt::format("by {}", name_of(settings_.by)), .notes = notes_};
    Segments unassigned;
    for (const Segment& segment : usable_) {
      switch (segment.side) {
        case Side::kTrain: split.train.push_back(segment); break;
        case Side::kValidation: split.validation.push_back(segment); break;
        case Side::kTest: split.test.push_back(segment); break;
        case Side::kUnassigned: unassigned.push_back(segment); break;
      }
    }
    append(split.train, unassigned);
    if (split.test.empty()) {
      split.test = hold_out(split.train, settings_.test, &split.notes);
    } else {
      split.method = "as given";
    }
    return finish(std::move(split));
  }

  std::vector<Split> folds(int count) {
    if (settings_.by == SplitBy::kTime) fail("folds are made of groups or recordings, so they cannot be split by time");
    std::vector<Unit> units = units_of(usable_);
    if (std::ssize(units) < count) {
      fail("{} folds need as many {}s, and there are {}", count, name_of(settings_.by), units.size());
    }
    const auto total = [](const Unit& unit) {
      return std::accumulate(unit.sizes.begin(), unit.sizes.end(), 0.0,
                             [](double sum, auto size) { return sum + size.second; });
    };
    std::ranges::stable_sort(units, std::greater(), total);
    // Each unit, largest first, joins the fold that has least of its classes, and of those the smallest.
    std::vector<Unit> folds(count);
    for (const Unit& unit : units) {
      Unit& fold = *std::ranges::min_element(folds, {}, [&](const Unit& candidate) {
        double overlap = 0;
        for (const auto& [label, size] : unit.sizes) {
          if (candidate.sizes.contains(label)) overlap += size * candidate.sizes.at(label);
        }
        return std::pair(overlap, total(candidate));
      });
      append(fold.segments, unit.segments);
      for (const auto& [label, size] : unit.sizes) fold.sizes[label] += size;
    }
    std::vector<Split> splits;
    for (const Unit& tested : folds) {
      Split split{.test = tested.segments, .method = fmt::format("by {}", name_of(settings_.by))};
      for (const Unit& fold : folds) {
        if (&fold != &tested) append(split.train, fold.segments);
      }
      sort_in_time(split.train);
      splits.push_back(within(fmt::format("fold {}", splits.size() + 1), [&] { return finish(std::move(split)); }));
    }
    return splits;
  }

 private:
  static void sort_in_time(Segments& segments) {
    std::ranges::stable_sort(segments, {}, [](const Segment& one) { return std::pair(one.recording, one.begin); });
  }

  [[nodiscard]] std::string class_name(int label) const {
    if (dataset_.task == Task::kMultilabel && label == std::ssize(dataset_.labels)) return "the data of no class";
    return dataset_.labels.empty() ? "the data" : fmt::format("the class '{}'", dataset_.labels[label]);
  }

  // Leaves out segments shorter than a window, and all but one of each set of copies. A test copy is the one kept.
  void select_usable() {
    Segments candidates =
        dataset_.task == Task::kMultilabel ? with_short_ones_grown(dataset_.segments, window_) : dataset_.segments;
    const size_t longest = std::ranges::max(candidates, {}, &Segment::length).length();
    if (longest < window_) {
      const bool has_gaps =
          std::ranges::any_of(dataset_.recordings, [](const Recording& one) { return !one.gaps.empty(); });
      fail("the window of {} samples is longer than every recording{} (the longest has {}); shorten it, or {}", window_,
           has_gaps ? " between its gaps" : "", longest, has_gaps ? "set gap or fill under [data]" : "check the rate");
    }
    if (const size_t count = std::erase_if(candidates, [&](const Segment& one) { return one.length() < window_; })) {
      notes_.push_back(
          fmt::format("{} recordings or labelled stretches are shorter than a window, and were left out", count));
    }
    std::ranges::stable_sort(candidates, std::greater(), &Segment::side);
    std::set<std::tuple<size_t, size_t, size_t, int, float>> seen;
    for (const Segment& one : candidates) {
      if (seen.emplace(dataset_.originals[one.recording], one.begin, one.end, one.label, one.target).second) {
        usable_.push_back(one);
      }
    }
    if (const size_t copies = candidates.size() - usable_.size()) {
      notes_.push_back(fmt::format("{} recordings are copies of others, and were left out", copies));
    }
    sort_in_time(usable_);
    if (dataset_.task == Task::kAnomaly) set_anomalies_aside();
  }

  // A detector learns nothing from them, so they are all tested on, unless a test side is marked.
  void set_anomalies_aside() {
    const bool is_marked = std::ranges::count(usable_, Side::kTest, &Segment::side) > 0;
    std::ranges::copy_if(usable_, std::back_inserter(anomalies_), [&](const Segment& one) {
      return one.label == kAnomalous && (!is_marked || one.side == Side::kTest);
    });
    std::erase_if(usable_, [](const Segment& one) { return one.label == kAnomalous; });
    if (usable_.empty()) fail("no recording of a normal class holds a window; check normal under [data]");
    settings_.validation = 0;  // its threshold comes from all the training data in turn
  }

  // In the order of their first recordings.
  [[nodiscard]] std::vector<Unit> units_of(const Segments& segments) const {
    std::map<std::pair<std::string, size_t>, size_t> index_of_key;
    std::vector<Unit> units;
    for (const Segment& segment : segments) {
      const bool grouped = settings_.by == SplitBy::kGroup && !segment.group.empty();
      const std::pair<std::string, size_t> key(grouped ? segment.group : "",
                                               grouped ? 0 : dataset_.originals[segment.recording]);
      const auto [entry, is_new] = index_of_key.try_emplace(key, units.size());
      if (is_new) units.emplace_back();
      units[entry->second].segments.push_back(segment);
      units[entry->second].sizes[segment.label] += static_cast<double>(segment.length());
    }
    return units;
  }

  // Classes give up their last units, since neighbouring files are often cuts of one run. Regression takes units from
  // all over, since names often follow the target, and the last ones would lie outside all that was learnt.
  [[nodiscard]] std::vector<size_t> order_of_giving(size_t count) const {
    std::vector<size_t> order(count);
    std::iota(order.rbegin(), order.rend(), size_t{0});
    if (is_quantity(dataset_.task)) {
      std::ranges::sort(order, {}, [](size_t i) { return std::fmod(0.618034 * static_cast<double>(i) + 0.5, 1); });
    }
    return order;
  }

  Segments hold_out_units(Segments& pool, double share) const {
    const std::vector<Unit> units = units_of(pool);
    ClassSizes wanted = sizes_of(pool);
    for (auto& [label, size] : wanted) size *= share;
    std::map<int, int> units_left;
    for (const Unit& unit : units) {
      for (const auto& [label, size] : unit.sizes) ++units_left[label];
    }
    Segments held;
    std::set<int> held_labels;
    pool.clear();
    for (const size_t index : order_of_giving(units.size())) {
      const Unit& unit = units[index];
      bool first_of_a_class = false;
      bool last_of_a_class = false;
      double gain = 0;  // positive if holding it out brings its classes nearer to their shares
      for (const auto& [label, size] : unit.sizes) {
        first_of_a_class |= !held_labels.contains(label);
        last_of_a_class |= units_left[label] == 1;
        gain += std::abs(wanted[label]) - std::abs(wanted[label] - size);
      }
      const bool hold = !last_of_a_class && (first_of_a_class || gain > 0);
      append(hold ? held : pool, unit.segments);
      if (!hold) continue;
      for (const auto& [label, size] : unit.sizes) {
        wanted[label] -= size;
        --units_left[label];
        held_labels.insert(label);
      }
    }
    sort_in_time(pool);
    return held;
  }

  // Takes the end of a class, leaving a gap of one window before it. Does nothing if the class is too short for that.
  bool hold_out_end(Segments& pool, int label, double share, Segments& held) const {
    const auto total = static_cast<size_t>(sizes_of(pool)[label]);
    const size_t wanted = std::max(window_, static_cast<size_t>(std::round(share * static_cast<double>(total))));
    if (total < wanted + 2 * window_) return false;
    const size_t cut = total - wanted;
    Segments kept;
    Segments taken;
    size_t position = 0;  // of the segment, with the class's segments laid end to end
    const auto add_part = [&](Segments& to, Segment part, size_t from, size_t until) {
      part.end = part.begin + std::clamp(until, position, position + part.length()) - position;
      part.begin = std::min(part.end, part.begin + std::max(from, position) - position);
      if (part.length() >= window_) to.push_back(part);
    };
    for (const Segment& segment : pool) {
      if (segment.label != label) {
        kept.push_back(segment);
        continue;
      }
      add_part(kept, segment, 0, cut - window_);
      add_part(taken, segment, cut, total);
      position += segment.length();
    }
    if (taken.empty() || !sizes_of(kept).contains(label)) return false;
    pool = std::move(kept);
    append(held, taken);
    return true;
  }

  // Moves about `share` of each class out of the pool.
  Segments hold_out(Segments& pool, double share, std::vector<std::string>* notes) const {
    if (share == 0) return {};
    Segments held = settings_.by == SplitBy::kTime ? Segments() : hold_out_units(pool, share);
    const ClassSizes held_sizes = sizes_of(held);
    for (const auto& [label, size] : sizes_of(pool)) {
      if (held_sizes.contains(label)) continue;
      const bool done = hold_out_end(pool, label, share, held);
      if (notes == nullptr) continue;
      if (!done) {
        fail(
            "{} is too short to both train and test on: it has {:.0f} samples, and a window takes {}; record more, or "
            "shorten --window to under a third of that",
            class_name(label), size, window_);
      }
      if (settings_.by != SplitBy::kTime) {
        notes->push_back(fmt::format("{} has no {} to spare, so it was split by time; its score may be too kind",
                                     class_name(label), name_of(settings_.by)));
      }
    }
    sort_in_time(held);
    return held;
  }

  // Labels can put the same samples on two sides: by overlapping, or through copies under other labels.
  size_t remove_overlaps(Segments& from, const Segments& with) const {
    return cut_away(from, with, window_, [&](const Segment& one) { return dataset_.originals[one.recording]; });
  }

  [[nodiscard]] Split finish(Split split) const {
    append(split.test, anomalies_);
    if (split.test.empty()) fail("no data is left to test on; give the test a share above 0");
    const size_t overlaps = remove_overlaps(split.train, split.test) + remove_overlaps(split.validation, split.test);
    if (overlaps > 0)
      split.notes.push_back(fmt::format("{} stretches gave up samples that the test data has too", overlaps));
    if (split.validation.empty()) split.validation = hold_out(split.train, settings_.validation, nullptr);
    remove_overlaps(split.train, split.validation);
    std::set<int> trained;
    for (const Segment& segment : split.train) {
      trained.insert(segment.label);
      trained.insert(segment.present.begin(), segment.present.end());
    }
    for (int label = 0; label < std::max<int>(static_cast<int>(dataset_.labels.size()), 1); ++label) {
      if (!trained.contains(label) && !(dataset_.task == Task::kAnomaly && label == kAnomalous)) {
        fail("{} has no window of {} samples to train on; record more of it, or shorten the window", class_name(label),
             window_);
      }
    }
    return split;
  }

  const Dataset& dataset_;
  SplitSettings settings_;
  size_t window_;
  Segments usable_;
  Segments anomalies_;
  std::vector<std::string> notes_;
};

}  // namespace

const char* name_of(SplitBy by) {
  switch (by) {
    case SplitBy::kRecording: return "recording";
    case SplitBy::kGroup: return "group";
    case SplitBy::kTime: return "time";
    case SplitBy::kAutomatic: break;
  }
  return "auto";
}

Split split_dataset(const Dataset& dataset, const SplitSettings& settings, int window) {
  return Splitter(dataset, settings, window).split();
}

std::vector<Split> split_into_folds(const Dataset& dataset, const SplitSettings& settings, int window, int folds) {
  return Splitter(dataset, settings, window).folds(folds);
}

}  // namespace smidge
