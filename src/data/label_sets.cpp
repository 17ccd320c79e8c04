#include "data/label_sets.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "data/names.h"

namespace smidge {
namespace {

// The pieces of one recording's segments, in order.
void append_pieces(const std::vector<const Segment*>& segments, int none, Segments& pieces) {
  std::map<size_t, std::vector<const Segment*>> edges;
  for (const Segment* segment : segments) {
    edges[segment->begin].push_back(segment);
    edges[segment->end].push_back(segment);
  }
  std::set<const Segment*> open;
  for (auto edge = edges.begin(); edge != edges.end(); ++edge) {
    for (const Segment* segment : edge->second) {
      if (!open.insert(segment).second) open.erase(segment);
    }
    if (open.empty()) continue;
    // If their sides differ, the samples are kept from training.
    Segment piece = **std::ranges::max_element(open, {}, [](const Segment* one) { return one->side; });
    piece.begin = edge->first;
    piece.end = std::next(edge)->first;
    std::set<int> labels;
    for (const Segment* segment : open) {
      if (segment->label != none)
        labels.insert(none >= 0 && segment->label > none ? segment->label - 1 : segment->label);
    }
    piece.present.assign(labels.begin(), labels.end());
    pieces.push_back(std::move(piece));
  }
}

void take_labels(Segment& segment, const Segment& from) {
  if (segment.present.empty()) segment.label = from.label;
  std::vector<int> both;
  std::ranges::set_union(segment.present, from.present, std::back_inserter(both));
  segment.present = std::move(both);
}

}  // namespace

std::vector<LabelRow> with_one_label_each(const std::vector<LabelRow>& rows) {
  std::vector<LabelRow> single;
  for (const LabelRow& row : rows) {
    const size_t before = single.size();
    for (const std::string& part : split(row.label, ";+")) {
      if (!trim(part).empty()) single.emplace_back(row).label = trim(part);
    }
    if (single.size() == before) single.push_back(row);
  }
  return single;
}

void gather_label_sets(Dataset& dataset) {
  const int none = none_among(dataset.labels);
  if (none >= 0) dataset.labels.erase(dataset.labels.begin() + none);
  std::map<size_t, std::vector<const Segment*>> by_recording;
  for (const Segment& segment : dataset.segments) by_recording[segment.recording].push_back(&segment);
  Segments pieces;
  for (const auto& [recording, segments] : by_recording) append_pieces(segments, none, pieces);

  std::vector<size_t> sizes(dataset.labels.size());
  for (const Segment& piece : pieces) {
    for (const int label : piece.present) sizes[label] += piece.length();
  }
  for (Segment& piece : pieces) {
    piece.label = piece.present.empty() ? static_cast<int>(sizes.size())
                                        : std::ranges::min(piece.present, {}, [&](int label) { return sizes[label]; });
  }
  dataset.segments = std::move(pieces);
  dataset.task = Task::kMultilabel;
}

void take_labels_of_model(Dataset& dataset, const Texts& labels, size_t window) {
  std::vector<int> numbers;
  for (const std::string& label : dataset.labels) {
    const auto same = std::ranges::find(labels, label_key(label), label_key);
    numbers.push_back(static_cast<int>(same != labels.end() ? static_cast<size_t>(same - labels.begin())
                                                            : choose(label, labels, "class in the model called")));
  }
  numbers.push_back(static_cast<int>(labels.size()));  // for a segment that has none
  for (Segment& segment : dataset.segments) {
    segment.label = numbers[segment.label];
    for (int& label : segment.present) label = numbers[label];
    std::ranges::sort(segment.present);
  }
  dataset.labels = labels;
  if (dataset.task == Task::kMultilabel) dataset.segments = with_short_ones_grown(dataset.segments, window);
}

Segments with_short_ones_grown(const Segments& segments, size_t window) {
  const auto adjoin = [](const Segment& first, const Segment& second) {
    return first.recording == second.recording && first.end == second.begin && first.side == second.side;
  };
  const auto move_edge = [](Segment& first, Segment& second, size_t count) {
    if (count > 0) take_labels(first, second);
    first.end = second.begin += count;
  };
  Segments grown;
  for (size_t i = 0; i < segments.size(); ++i) {
    Segment next = segments[i];
    if (!grown.empty() && adjoin(grown.back(), next))
      move_edge(grown.back(), next, std::min(window - std::min(window, grown.back().length()), next.length()));
    if (next.length() > 0) grown.push_back(std::move(next));
    // The last of a run has nothing after it to take from, so it joins the one before.
    const bool ends_run = i + 1 == segments.size() || !adjoin(segments[i], segments[i + 1]);
    if (ends_run && grown.size() > 1 && grown.back().length() < window && adjoin(grown.end()[-2], grown.back())) {
      move_edge(grown.end()[-2], grown.back(), grown.back().length());
      grown.pop_back();
    }
  }
  return grown;
}

}  // namespace smidge
