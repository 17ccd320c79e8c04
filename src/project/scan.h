// Runs a model over recordings of any length, in memory that does not grow with them.
#pragma once

#include <functional>
#include <span>

#include "data/clock_time.h"
#include "data/sound.h"
#include "project/inference.h"

namespace smidge {

// The windows that follow one another, a hop apart, in a piece of a recording.
struct ScannedWindows {
  double first = 0;  // the time of the first, in sample periods from the start of the recording
  size_t count = 0;
  std::span<const std::byte> samples;  // from the start of the first to the end of the last, as the model takes them
  std::span<const std::byte> results;  // for each, the bytes of every output
  bool starts_stretch = false;         // the first is the first of the recording, or after a gap
};

// Whether the model takes samples as they are in sound files.
bool takes_sound(const Model& model);

// The recordings that `paths` name or hold. If the model takes sound and a folder has some, its other files are passed
// over, and so are clips of its recordings.
std::vector<Path> recordings_for(const Model& model, const std::vector<Path>& paths);

struct ScannedFile {
  Path path;
  std::optional<SoundHeader> sound;
  double length = 0;    // in seconds, or in samples if the model has no rate; 0 if it could not be read at all
  Texts notes;          // what the user should know, without the file's name
  std::string failure;  // if it is not empty, whatever was made of the file's windows must be dropped
  std::optional<ClockTime> clock;
  bool exceeds_input = false;  // over a hundredth of its values lie beyond what the model's input can hold
};

// Does a job for each recording, on up to `cores` at once, and shows the progress that each reports as the length read.
// An Error becomes that file's failure, and is thrown only if every file has one.
using OnRead = std::function<void(double length)>;
using RecordingJob = std::function<void(size_t index, ScannedFile& file, const OnRead& on_read)>;
std::vector<ScannedFile> work_on_recordings(const std::vector<Path>& paths, size_t cores, const RecordingJob& job);

// Takes one file's windows in order. Those of different files run at the same time.
class WindowSink {
 public:
  WindowSink() = default;
  WindowSink(const WindowSink&) = delete;
  WindowSink& operator=(const WindowSink&) = delete;
  virtual ~WindowSink() = default;

  virtual void add(const ScannedWindows& windows) = 0;
  virtual void finish() {}
};
using SinkMaker = std::function<std::unique_ptr<WindowSink>(size_t file_index)>;

// Reads as the model's own recordings were read, on every core. No window spans a gap. A file with no window fails.
std::vector<ScannedFile> scan_recordings(const Model& model, Runner& runner, const std::vector<Path>& paths,
                                         const SinkMaker& make_sink);

}  // namespace smidge
