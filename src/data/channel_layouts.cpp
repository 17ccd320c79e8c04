#include "data/channel_layouts.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace smidge {
namespace {

// The files that have one set of channels.
struct ChannelLayout {
  const Recording* first = nullptr;
  size_t files = 0;
};

// The commonest comes first.
std::vector<ChannelLayout> layouts_of(const std::vector<Recording>& recordings) {
  std::map<std::pair<int, Texts>, size_t> places;
  std::vector<ChannelLayout> layouts;
  for (const Recording& recording : recordings) {
    const auto [place, is_new] = places.try_emplace({recording.channels, recording.channel_names}, layouts.size());
    if (is_new) layouts.push_back({&recording});
    ++layouts[place->second].files;
  }
  std::ranges::stable_sort(layouts, std::greater(), &ChannelLayout::files);
  return layouts;
}

// As the setting would name them. MATLAB variables are often numbered by their file, as X118_DE_time is.
Texts selectors_of(const Recording& recording) {
  Texts names = recording.channel_names;
  for (std::string& name : names) {
    const size_t mark = name.find('_');
    if (ending_of(recording.path) == ".mat" && mark != std::string::npos && name.find_first_of("0123456789") < mark)
      name.replace(0, mark, "*");
  }
  return names;
}

[[noreturn]] void refuse_layouts(const std::vector<Recording>& recordings) {
  constexpr size_t kMostShown = 4;
  const std::vector<ChannelLayout> layouts = layouts_of(recordings);
  std::string lines;
  for (const auto& [first, files] : std::span(layouts).first(std::min(layouts.size(), kMostShown))) {
    lines += fmt::format("  {}{}: {}\n", first->path.string(), files > 1 ? fmt::format(" and {} more", files - 1) : "",
                         first->channel_names.empty() ? fmt::format("{} without names", first->channels)
                                                      : fmt::format("{}", fmt::join(first->channel_names, ", ")));
  }
  if (layouts.size() > kMostShown) lines += fmt::format("  and {} other sets\n", layouts.size() - kMostShown);
  Texts shared = selectors_of(*layouts[0].first);
  for (const ChannelLayout& layout : layouts) {
    Texts own = selectors_of(*layout.first);
    std::ranges::sort(own);
    std::erase_if(shared, [&](const std::string& name) { return !std::ranges::binary_search(own, name); });
  }
  fail(
      "the files have different channels:\n{}Under [data] in a project file, {}choose files with files or exclude. If "
      "the channels are the same, rename them to match",
      lines,
      shared.empty() ? ""
                     : fmt::format("keep what all have with channels = [\"{}\"], or ", fmt::join(shared, "\", \"")));
}

}  // namespace

void unify_channels(std::vector<Recording>& recordings) {
  const auto named = std::ranges::find_if(recordings, [](const Recording& one) { return !one.channel_names.empty(); });
  const Recording& model = named != recordings.end() ? *named : recordings.front();
  for (Recording& recording : recordings) {
    if (recording.is_audio != model.is_audio) {
      fail("only one of {} and {} is sound; exclude the other kind under [data]", recording.path.string(),
           model.path.string());
    }
    if (recording.channels != model.channels) refuse_layouts(recordings);
  }
  try {
    for (Recording& recording : recordings) match_channels(recording, model.channels, model.channel_names, model.path);
  } catch (const Error&) {
    refuse_layouts(recordings);
  }
}

}  // namespace smidge
