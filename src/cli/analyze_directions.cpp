#include <bit>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/analyze.h"
#include "project/inference.h"
#include "project/tracking.h"
#include "signal/angles.h"
#include "signal/bands.h"

namespace smidge::cli {

Action directions_analysis(Command& command) {
  struct Options {
    Path model;
    Path recording;
    Path folder;
    TrackingSettings settings;
  };
  const auto options = std::make_shared<Options>();
  TrackingSettings& settings = options->settings;
  command.required("MODEL", "", "A .smidge model of the task angle", store(options->model));
  command.required("RECORDING", "", "The array's i and q samples", store(options->recording));
  command.required("-o,--output", "DIR", "Where to write the table and the plots", store(options->folder));
  command.optional("--bands", "N", "How many bands wide the recording is: 1 (the default), 2, 4, 8 or 16",
                   [&](const std::string& text) {
                     settings.bands = static_cast<int>(parse_whole(text, 1, signal::kMostBands));
                     if (!std::has_single_bit<unsigned>(settings.bands)) fail("it must be 1, 2, 4, 8 or 16");
                   });
  command.optional("--memory", "N", "The windows that a track is smoothed over (16)", [&](const std::string& text) {
    settings.memory = static_cast<int>(parse_whole(text, 1, signal::kLongestTrackMemory));
  });
  return [options](Output& output) {
    std::error_code absent;
    if (std::filesystem::equivalent(options->recording, options->folder / "directions.csv", absent))
      throw UsageError("the table would replace the recording; write it elsewhere");
    check_writable(options->folder);
    const Tracking tracking = track_sources(load_model(options->model), options->recording, options->settings);
    write_files(options->folder, files_of(tracking));
    output.json = report_of(tracking);
    output.text = (tracking.sightings.empty() ? "No band is occupied\n" : to_text(band_rows(tracking), 1)) +
                  fmt::format("\nWrote directions.csv and directions.html in {}\n", options->folder.string());
  };
}

}  // namespace smidge::cli
