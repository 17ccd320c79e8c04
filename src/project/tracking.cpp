#include "project/tracking.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "data/source.h"
#include "features/band_splitter.h"
#include "graph/executor.h"
#include "project/inference.h"
#include "project/page.h"
#include "signal/angles.h"

namespace smidge {
namespace {

class SourceFollower {
 public:
  SourceFollower(const Model& model, BandSplitter splitter, Tracking& tracking)
      : graph_(model.graph),
        splitter_(std::move(splitter)),
        executor_(graph_),
        tracking_(tracking),
        bands_(tracking.settings.bands),
        channels_(graph_.input().channels()),
        length_(signal::capture_length(model.window(), bands_)),
        hop_(static_cast<size_t>(signal_of(model).hop) * bands_),
        period_(tracking.rate > 0 ? 1 / tracking.rate : 1) {
    tracking.step = static_cast<double>(hop_) * period_;
    resume_at(0);
  }

  // `time` is in samples. Tracks do not bridge a gap.
  void resume_at(double time) {
    time_ = time;
    waiting_.clear();
    tracks_.assign(bands_, {tracking_.settings.memory});
  }

  void add(std::span<const float> samples) {
    const size_t kept = waiting_.size();
    waiting_.resize(kept + samples.size());
    graph_.input().encode(samples, std::as_writable_bytes(std::span(waiting_).subspan(kept)));
    size_t used = 0;
    for (; used + length_ * channels_ <= waiting_.size(); used += hop_ * channels_) {
      for (int band = 0; band < bands_; ++band) decide(&waiting_[used], band);
      time_ += static_cast<double>(hop_);
      ++tracking_.windows;
    }
    waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<ptrdiff_t>(used));
  }

  [[nodiscard]] size_t length() const { return length_; }

 private:
  void decide(const int16_t* capture, int band) {
    int32_t angle = -1;
    if (splitter_.take(capture, bands_, band, edit_as<int16_t>(executor_.values(graph_.inputs[0])).data())) {
      executor_.run();
      angle = with_type(graph_.output().type, [&]<class T>(T) {
        return signal::angle_of(view_as<T>(executor_.values(graph_.outputs[0])).data());
      });
    }
    const int32_t track = signal::follow(tracks_[band], angle);
    if (angle >= 0) tracking_.sightings.push_back({time_ * period_, band, angle / 100.0, track / 100.0});
  }

  const Graph& graph_;
  BandSplitter splitter_;
  Executor executor_;
  Tracking& tracking_;
  int bands_;
  size_t channels_;
  size_t length_;
  size_t hop_;
  double period_;
  double time_ = 0;
  std::vector<int16_t> waiting_;
  std::vector<signal::Track> tracks_;
};

std::map<int, std::vector<Sighting>> by_band(const Tracking& tracking) {
  std::map<int, std::vector<Sighting>> bands;
  for (const Sighting& sighting : tracking.sightings) bands[sighting.band].push_back(sighting);
  return bands;
}

// A line breaks where the source was silent, and where it passes 0 degrees.
page::Series series_of(const std::vector<Sighting>& sightings, double Sighting::*angle, double step) {
  constexpr size_t kMostPoints = 2000;
  const size_t skip = sightings.size() / kMostPoints + 1;
  page::Series series;
  for (size_t i = 0; i < sightings.size(); i += skip) {
    const Sighting& now = sightings[i];
    const Sighting& before = sightings[i - std::min(i, skip)];
    if (now.start - before.start > 3.5 * step * static_cast<double>(skip) || std::abs(now.*angle - before.*angle) > 180)
      series.points.emplace_back(now.start, NAN);
    series.points.emplace_back(now.start, now.*angle);
  }
  return series;
}

std::string tracking_page(const Tracking& tracking) {
  std::vector<page::Section> sections = {
      {"Occupied bands", "They count from 1 at the lowest frequency.", {page::table(band_rows(tracking))}}};
  for (const auto& [band, sightings] : by_band(tracking)) {
    std::vector series = {series_of(sightings, &Sighting::track, tracking.step),
                          series_of(sightings, &Sighting::angle, tracking.step)};
    series[0].name = "Track";
    series[1].name = "Each window";
    series[1].colour = "bad";
    sections.push_back({fmt::format("Band {}", band + 1),
                        "",
                        {page::chart(tracking.rate > 0 ? "Seconds" : "Samples", "Degrees", series)}});
  }
  return page::html("Directions in " + tracking.recording.filename().string(),
                    {{"Bands", std::to_string(tracking.settings.bands)},
                     {"Windows", with_commas(static_cast<int64_t>(tracking.windows))}},
                    sections);
}

}  // namespace

Tracking track_sources(const Model& model, const Path& recording, const TrackingSettings& settings) {
  const Signal& signal = signal_of(model);
  std::optional<BandSplitter> splitter = band_splitter_for(model.graph);
  if (signal.task != Task::kAngle || !splitter)
    fail(R"(this needs a model of the task "angle" on the covariance of 16-bit samples; see docs/directions.md)");
  // Each band is sampled as the model's own recordings were.
  ReadSettings reading = reading_of(signal);
  for (double* rate : {&reading.rate, &reading.default_rate, &reading.resample}) *rate *= settings.bands;
  const std::unique_ptr<SampleSource> source = open_recording(recording, reading);
  const std::vector<size_t> order =
      order_channels(source->header, model.graph.input().channels(), signal.channels, "the model");
  Tracking tracking{.recording = recording, .settings = settings, .rate = source->header.rate};
  SourceFollower follower(model, std::move(*splitter), tracking);
  for (bool more = true; more;) {
    Recording block{.channels = source->header.channels};
    more = source->read(block);
    bool after_gap = false;
    for (const Stretch& stretch : stretches_of(block)) {
      if (std::exchange(after_gap, true)) follower.resume_at(stretch.time);
      std::vector<float> samples;
      append_channels(block.samples_in(stretch), block.channels, order, samples);
      follower.add(samples);
    }
  }
  if (tracking.windows == 0)
    fail("{} is too short: a window of each band takes {} samples without a gap", recording.string(),
         follower.length());
  return tracking;
}

Rows band_rows(const Tracking& tracking) {
  Rows rows = {{"Band", "Occupied", "First angle", "Last angle"}};
  for (const auto& [band, own] : by_band(tracking)) {
    rows.push_back({std::to_string(band + 1),
                    percent(static_cast<double>(own.size()) / static_cast<double>(tracking.windows)),
                    fmt::format("{:.1f}", own.front().track), fmt::format("{:.1f}", own.back().track)});
  }
  return rows;
}

Json report_of(const Tracking& tracking) {
  Json report = {{"windows", tracking.windows}, {"bands", Json::array()}};
  for (const auto& [band, own] : by_band(tracking)) {
    report["bands"].push_back({{"band", band + 1},
                               {"windows", own.size()},
                               {"first_angle", own.front().track},
                               {"last_angle", own.back().track}});
  }
  return report;
}

FileSet files_of(const Tracking& tracking) {
  std::string csv = "start,band,angle,track\n";
  for (const Sighting& one : tracking.sightings)
    csv += fmt::format("{:.12g},{},{},{}\n", one.start, one.band + 1, one.angle, one.track);
  return {{"directions.csv", std::move(csv)}, {"directions.html", tracking_page(tracking)}};
}

}  // namespace smidge
