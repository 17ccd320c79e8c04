#include "data/source.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "base/confinement.h"
#include "base/error.h"
#include "base/text.h"
#include "data/names.h"
#include "data/table_clock.h"

namespace smidge {
namespace {

struct Format {
  std::string_view ending;
  std::unique_ptr<SampleSource> (*open)(const Path&, const ReadSettings&);
  bool (*recognises)(const Path&) = nullptr;  // for an ending that a later format has too
};

constexpr std::array kFormats = {
    Format{".dat", open_datalog, is_datalog},
    Format{".csv", open_table},
    Format{".tsv", open_table},
    Format{".txt", open_table},
    Format{".dat", open_table},
    Format{".wav", open_audio},
    Format{".flac", open_audio},
    Format{".ogg", open_audio},
    Format{".oga", open_audio},
    Format{".opus", open_audio},
    Format{".mp3", open_audio},
    Format{".aif", open_audio},
    Format{".aiff", open_audio},
    Format{".w64", open_audio},
    Format{".rf64", open_audio},
    Format{".mat", open_matlab},
    Format{".npy", open_npy},
    Format{".json", open_edge_impulse},
    Format{".sigmf-meta", open_sigmf},
};

const Format* format_of(const Path& path) {
  const auto* found = std::ranges::find_if(kFormats, [&, ending = ending_of(path)](const Format& format) {
    return format.ending == ending && (format.recognises == nullptr || format.recognises(path));
  });
  return found == kFormats.end() ? nullptr : found;
}

// Moves the gaps, marks and notes of a block whose samples are about to be appended.
void pass_on(Recording& block, Recording& into) {
  for (const Gap& gap : block.gaps) into.gaps.push_back({into.length() + gap.position, gap.time, gap.row});
  into.marks.insert(into.marks.end(), block.marks.begin(), block.marks.end());
  into.notes.insert(into.notes.end(), block.notes.begin(), block.notes.end());
}

class Picked : public SampleSource {
 public:
  Picked(std::unique_ptr<SampleSource> source, const Texts& wanted) : source_(std::move(source)) {
    header = source_->header;
    expected_length = source_->expected_length;
    Texts names = std::exchange(header.channel_names, {});
    const bool named = !names.empty();
    names.resize(header.channels);
    order_ = pick_by_name(names, wanted, "channels");
    header.channels = static_cast<int>(order_.size());
    for (size_t i = 0; named && i < order_.size(); ++i) header.channel_names.push_back(names[order_[i]]);
  }

  bool read(Recording& into) override {
    Recording block{.channels = source_->header.channels};
    const bool more = source_->read(block);
    pass_on(block, into);
    append_channels(block.samples, block.channels, order_, into.samples);
    return more;
  }

 private:
  std::unique_ptr<SampleSource> source_;
  std::vector<size_t> order_;
};

// One file with its name on every error, and with the rate that the settings give it.
class Opened : public SampleSource {
 public:
  Opened(const Path& path, const ReadSettings& settings) {
    check_reachable(path);
    if (!std::filesystem::is_regular_file(path)) fail("there is no file {}", path.string());
    const Path described = ending_of(path) == ".sigmf-data" ? Path(path).replace_extension(".sigmf-meta") : path;
    const Format* format = format_of(described);
    const auto open = format != nullptr ? format->open : open_table;
    source_ = within(path.string(), [&] { return open(described, settings); });
    header = source_->header;
    header.path = path;
    expected_length = source_->expected_length;
    const double given = settings.rate > 0 || header.rate > 0 ? settings.rate : settings.default_rate;
    if (given == 0 || header.is_audio) return;
    if (header.rate > 0 && !header.has_rate(given)) {
      header.rate_overruled = true;
      header.notes.push_back(
          fmt::format("the given rate of {:g} Hz was used, not its own {:.3g} Hz", given, header.rate));
    }
    header.rate = given;
    header.rate_tolerance = 0;
    header.rate_doubt.clear();
  }

  bool read(Recording& into) override {
    return within(header.path.string(), [&] {
      const size_t before = into.samples.size();
      const bool more = source_->read(into);
      has_samples_ |= into.samples.size() > before;
      if (!more && !has_samples_) {
        fail("it holds no samples{}{}", into.notes.empty() ? "" : ": ", fmt::join(into.notes, "; "));
      }
      return more;
    });
  }

 private:
  std::unique_ptr<SampleSource> source_;
  bool has_samples_ = false;
};

// Files whose rows belong side by side, as from two sensors on one clock.
class Joined : public SampleSource {
 public:
  Joined(const Path& path, const ReadSettings& settings) {
    const std::string name = path.filename();
    ReadSettings each = settings;
    each.channels.clear();
    for (const std::string& part : settings.join) {
      const Path own = std::string(name).replace(name.find(settings.join[0]), settings.join[0].size(), part);
      const Recording& about = sources_.emplace_back(std::make_unique<Opened>(path.parent_path() / own, each))->header;
      if (blocks_.empty())
        header = {.path = path, .rate = about.rate, .rate_tolerance = about.rate_tolerance, .marks = about.marks};
      if (!about.has_rate(header.rate)) refuse();
      blocks_.push_back({.channels = about.channels});
      header.channels += about.channels;
      for (int i = 0; i < about.channels; ++i) {
        const std::string channel = about.channel_names.empty() ? std::to_string(i + 1) : about.channel_names[i];
        header.channel_names.push_back(channel.starts_with(own.stem().native()) ? channel : part + channel);
      }
    }
    more_.assign(sources_.size(), true);
  }

  bool read(Recording& into) override {
    const size_t wanted = kBlockValues / header.channels + 1;
    for (size_t i = 0; i < sources_.size(); ++i) {
      while (more_[i] && blocks_[i].length() < wanted) more_[i] = sources_[i]->read(blocks_[i]);
    }
    const size_t rows = std::min(blocks_[0].length(), wanted);
    for (Recording& block : blocks_) {
      if (!block.gaps.empty() || std::min(block.length(), wanted) != rows) refuse();
      pass_on(block, into);
    }
    for (size_t row = 0; row < rows; ++row) {
      for (const Recording& block : blocks_) {
        const float* values = &block.samples[row * block.channels];
        into.samples.insert(into.samples.end(), values, values + block.channels);
      }
    }
    for (Recording& block : blocks_) {
      block = {.channels = block.channels,
               .samples = {block.samples.begin() + rows * block.channels, block.samples.end()}};
    }
    return rows == wanted;
  }

 private:
  [[noreturn]] void refuse() const {
    fail("{}: the files that join names must have the same rate and length, and no gaps", header.path.string());
  }

  std::vector<std::unique_ptr<SampleSource>> sources_;
  std::vector<Recording> blocks_;
  std::vector<bool> more_;
};

}  // namespace

bool has_recording_ending(const Path& path) { return format_of(path) != nullptr; }

bool has_table_ending(const Path& path) { return !has_recording_ending(path) || format_of(path)->open == open_table; }

bool has_audio_ending(const Path& path) { return has_recording_ending(path) && format_of(path)->open == open_audio; }

std::unique_ptr<SampleSource> with_channels(std::unique_ptr<SampleSource> source, const Texts& wanted) {
  if (wanted.empty()) return source;
  return std::make_unique<Picked>(std::move(source), wanted);
}

std::unique_ptr<SampleSource> open_recording(const Path& path, const ReadSettings& settings) {
  std::unique_ptr<SampleSource> source;
  if (!settings.join.empty() && path.filename().string().find(settings.join[0]) != std::string::npos) {
    source = std::make_unique<Joined>(path, settings);
    source = within(path.string(), [&] { return with_channels(std::move(source), settings.channels); });
  } else {
    source = std::make_unique<Opened>(path, settings);
  }
  Recording& header = source->header;
  const double wanted = settings.resample == 0 && header.is_audio ? settings.rate : settings.resample;
  if (wanted == 0) return source;
  if (header.rate == 0) {
    fail("{} cannot be resampled: {}", path.string(),
         header.rate_doubt.empty() ? "it states no rate; give --rate, or rate under [data]" : header.rate_doubt);
  }
  if (!header.has_rate(wanted)) return within(path.string(), [&] { return resampled(std::move(source), wanted); });
  header.rate = wanted;
  return source;
}

void RowAppender::append(std::span<const double> values, Recording& into) {
  for (; !values.empty(); values = values.subspan(into.channels), ++row_) {
    bool is_missing = false;
    for (const double value : values.first(into.channels)) {
      is_missing |= std::isnan(value);
      if (std::abs(value) > std::numeric_limits<float>::max())
        fail("row {} holds {}; mend or remove the row", row_ + 1, value);
    }
    if (std::exchange(after_gap_, is_missing) && !is_missing) {
      into.gaps.push_back({into.length(), static_cast<double>(row_), static_cast<double>(row_)});
    }
    if (is_missing) continue;
    for (const double value : values.first(into.channels)) into.samples.push_back(static_cast<float>(value));
  }
}

}  // namespace smidge
