#include "search/variants.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "project/build.h"

namespace smidge::search {
namespace {

std::string name_of_recording(const Variant& variant, size_t recording) {
  const Path& path = variant.dataset.recordings[recording].path;
  return variant.settings.path.empty() ? path : path.lexically_proximate(variant.settings.path);
}

void merge_neighbours(std::vector<Span>& spans) {
  std::ranges::sort(spans, {}, &Span::begin);
  std::vector<Span> merged;
  for (const Span& span : spans) {
    if (merged.empty() || merged.back().side != span.side || merged.back().end < span.begin) merged.push_back(span);
    merged.back().end = std::max(merged.back().end, span.end);
  }
  spans = std::move(merged);
}

// As it does when a class has no group or recording to spare.
bool validates_on_neighbours(const Split& split, SplitBy by) {
  const auto unit_of = [&](const Segment& one) {
    return by == SplitBy::kRecording || one.group.empty() ? std::pair(one.recording, std::string())
                                                          : std::pair(size_t{0}, one.group);
  };
  std::set<std::pair<size_t, std::string>> trained;
  for (const Segment& segment : split.train) trained.insert(unit_of(segment));
  return by != SplitBy::kTime &&
         std::ranges::any_of(split.validation, [&](const Segment& one) { return trained.contains(unit_of(one)); });
}

Sides sides_of(const Variant& variant) {
  const Split split = split_dataset(variant.dataset, variant.settings.split, variant.window);
  Sides sides{.method = split.method, .notes = split.notes};
  if (validates_on_neighbours(split, variant.settings.split.by)) {
    sides.notes.emplace_back(
        "the validation data shares groups or recordings with the training data, so its scores may be too kind to "
        "choose by; record more of them");
  }
  for (size_t i = 0; i < variant.dataset.recordings.size(); ++i) sides.recordings[name_of_recording(variant, i)];
  const auto add = [&](const Segments& segments, Side side) {
    for (const Segment& segment : segments) {
      const auto length = static_cast<double>(variant.dataset.recordings[segment.recording].length());
      sides.recordings[name_of_recording(variant, segment.recording)].push_back(
          {static_cast<double>(segment.begin) / length, static_cast<double>(segment.end) / length, side});
      Side& of_group = sides.groups.try_emplace(segment.group, side).first->second;
      if (of_group != side) of_group = Side::kUnassigned;
    }
  };
  add(split.train, Side::kTrain);
  add(split.validation, Side::kValidation);
  add(split.test, Side::kTest);
  sides.groups.erase("");
  for (auto& [name, spans] : sides.recordings) merge_neighbours(spans);
  return sides;
}

void add_parts(const Segment& segment, const std::vector<Span>& spans, const Variant& variant, Segments& parts) {
  const auto length = static_cast<double>(variant.dataset.recordings[segment.recording].length());
  const auto position = [&](double share) { return static_cast<size_t>(std::llround(share * length)); };
  auto span = std::ranges::partition_point(spans, [&](const Span& one) { return position(one.end) <= segment.begin; });
  for (; span != spans.end() && position(span->begin) < segment.end; ++span) {
    Segment part = segment;
    part.begin = std::max(segment.begin, position(span->begin));
    part.end = std::min(segment.end, position(span->end));
    if (segment.side != Side::kTest) part.side = span->side;
    if (part.end >= part.begin + variant.window) parts.push_back(part);
  }
}

void impose(const Sides& sides, Variant& variant) {
  Segments parts;
  for (Segment segment : variant.dataset.segments) {
    const auto known = sides.recordings.find(name_of_recording(variant, segment.recording));
    if (known != sides.recordings.end()) {
      add_parts(segment, known->second, variant, parts);
      continue;
    }
    const auto group = sides.groups.find(segment.group);
    if (group == sides.groups.end() || group->second == Side::kUnassigned) {
      variant.has_own_split = true;
    } else if (segment.side != Side::kTest) {
      segment.side = group->second;
    }
    parts.push_back(segment);
  }
  if (parts.empty()) fail("no recording holds a window of {} samples; shorten it", variant.window);
  variant.dataset.segments = std::move(parts);
  variant.split = split_dataset(variant.dataset, variant.settings.split, variant.window);
  if (!variant.has_own_split) variant.split.method = sides.method;
  variant.split.notes.insert(variant.split.notes.end(), sides.notes.begin(), sides.notes.end());
  if (variant.split.validation.empty())
    fail("a search chooses by validation data, and there is none; record more, or raise validation under [split]");
}

std::string fingerprint_of(const Variant& variant) {
  const Dataset& dataset = variant.dataset;
  std::string text =
      fmt::format("{} {} {}\n", dataset.rate, list_literal(dataset.labels), list_literal(dataset.channel_names()));
  for (size_t i = 0; i < dataset.recordings.size(); ++i) {
    const std::vector<float>& samples = dataset.recordings[i].samples;
    text += fmt::format("{} {}\n", name_of_recording(variant, i),
                        XXH3_64bits(samples.data(), samples.size() * sizeof(float)));
  }
  for (const Segments* side : {&variant.split.train, &variant.split.validation, &variant.split.test}) {
    for (const Segment& one : *side)
      text += fmt::format("{} {} {} {} {} {},", one.recording, one.begin, one.end, one.label, one.target, one.group);
    text += '\n';
  }
  return digest(text);
}

}  // namespace

std::string digest(std::string_view text) { return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size())); }

std::string data_key(const Settings& settings) {
  Settings of_data = settings;
  std::erase_if(of_data, [](const auto& entry) { return entry.first[0] != "data"; });
  return digest(text_of(of_data));
}

Variants::Variants(const std::vector<Choice>& candidates) {
  std::set<std::string> seen;
  std::shared_ptr<Variant> longest;
  const auto seconds = [](const Variant& one) { return one.window / (one.dataset.rate > 0 ? one.dataset.rate : 1); };
  for (const Choice& candidate : candidates) {
    if (!seen.insert(data_key(candidate.settings)).second) continue;
    const std::shared_ptr<Variant> variant = load(candidate.settings);
    if (!longest || seconds(*variant) > seconds(*longest)) longest = variant;
  }
  sides_ = sides_of(*longest);
}

std::shared_ptr<Variant> Variants::load(const Settings& settings) {
  const std::string key = data_key(settings);
  if (loaded_.contains(key)) return loaded_.at(key);
  constexpr size_t kMostBytes = size_t{1} << 30;
  if (loaded_bytes_ > kMostBytes) {
    loaded_.clear();
    loaded_bytes_ = 0;
  }
  Project project = project_of(settings);
  if (project.task == Task::kAnomaly) {
    fail(
        "a search chooses by validation data, and the task '{}' keeps all its anomalies for the test; use smidge build",
        name_of(project.task));
  }
  auto variant = std::make_shared<Variant>();
  variant->dataset = obtain_dataset(project, project.task);
  check_learnable(variant->dataset);
  variant->window = choose_window(project, variant->dataset);
  variant->settings = static_cast<const DataSettings&>(project);
  for (const Recording& recording : variant->dataset.recordings)
    loaded_bytes_ += recording.samples.size() * sizeof(float);
  return loaded_[key] = variant;
}

std::shared_ptr<const Variant> Variants::get(const Settings& settings) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Variant> variant = load(settings);
  if (variant->fingerprint.empty()) {
    impose(sides_, *variant);
    variant->fingerprint = fingerprint_of(*variant);
  }
  return variant;
}

}  // namespace smidge::search
