#include "support/hostile_data.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "data/forwarder.h"
#include "data/npy.h"
#include "data/survey.h"

namespace smidge {
namespace {

struct Case {
  std::string file;
  std::string seed;
  ReadSettings settings;
  std::string opened = file;
};

std::string counting_rows(const char* format) {
  std::string text;
  for (int i = 0; i < 12; ++i) text += fmt::format(fmt::runtime(format), i + 10 + i / 6 * 3, i * i % 7);
  return text;
}

const std::vector<Case>& cases() {
  static const std::vector<Case> all = {
      {"t.csv", "Title\ntime (ms),x,\"y\",label\nms,g,g,\n" + counting_rows("{0},{1}.5,-{1},a{1}\n") + "99,NA,1,b\n1"},
      {"t.csv",
       "Date;Time;x;wd\r\n" + counting_rows("{0}/03/2004;18.00.00;{1},6;NNW\r\n"),
       {.channels = {"x", "w*"}, .missing = {"-200"}, .fill = "2"}},
      {"t.csv", counting_rows("2024-01-01T00:00:{0}.5+01:00 {1} 1e{1}\n"), {.resample = 2, .gap = "2 s"}},
      {"t.csv",
       "at\tx\tg\n" + counting_rows("1 Jan 24 {0}h\t{1}\t{1}\n"),
       {.time = {"1"}, .time_format = "%d %b %y %Hh", .label_column = "g"}},
      {"t.npy", serialize_npy({Type::kFloat32, {2, 2}, to_bytes(std::vector<float>{1, 2, 3, 4})})},
      {"t.json", R"({"payload":{"interval_ms":16,"sensors":[{"name":"x","units":"g"}],"values":[[1],2,[null],[3]]}})"},
      {"b.sigmf-meta",
       R"({"global":{"core:datatype":"ci16_le","core:sample_rate":8,"core:num_channels":1,"core:offset":0},
          "captures":[{"core:sample_start":0},{"core:sample_start":4,"core:header_bytes":4}],
          "annotations":[{"core:sample_start":1,"core:sample_count":5,"core:label":"x"}]})"},
      {"labels.csv",
       "File;Label;Start (s);End (s);group;split\na.csv;up;0,5;2;g;test\nA.csv;Up;3;3;;\n",
       {.unlabelled = "none"}},
      {"labels.txt",
       "a 2 1 5\na 3 6 9\n",
       {.names = "{id}.csv", .label_header = {"id", "label", "first_row", "last_row"}}},
      {"a.txt", "0.5\t2.0\tcall\n\\\t100\t200\n3\t3\t\n", {}, ""},
      {"a.txt",
       "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\n1\tW\t6\t7\ta.csv\t1\tx\n",
       {},
       ""},
      {"info.labels", R"({"files":[{"path":"a.csv","category":"testing","label":{"label":"x"}},
          {"path":"a.csv","label":{"labels":[{"startIndex":0,"endIndex":3,"label":"y"}]}}]})"},
      {"", "boot\r\n" + counting_rows("{0}, {1}\r\n") + "1,\n2,3\n4"},
  };
  return all;
}

void check(const Dataset& dataset) {
  bool is_sound = dataset.rate >= 0 && std::isfinite(dataset.rate);
  for (const Recording& recording : dataset.recordings) {
    is_sound &= std::ranges::all_of(recording.samples, [](float value) { return std::isfinite(value); }) ||
                recording.samples_per_row != 1;  // a filter may overflow the largest floats
    is_sound &= recording.samples.size() % recording.channels == 0 &&
                std::ranges::is_sorted(recording.gaps, {}, &Gap::position);
  }
  for (const Segment& segment : dataset.segments) {
    const Recording& recording = dataset.recordings[segment.recording];
    const auto is_within = [&](const Gap& gap) { return gap.position > segment.begin && gap.position < segment.end; };
    is_sound &= segment.begin < segment.end && segment.end <= recording.length() &&
                std::ranges::none_of(recording.gaps, is_within);
  }
  if (!is_sound) throw std::logic_error("the dataset breaks its own rules");
  survey(dataset);
}

void record(std::string_view bytes, const Path& folder) {
  ForwarderRecorder recorder(folder, {}, 0);
  double time = 0;
  for (size_t at = 0; at < bytes.size(); at += 16)
    recorder.receive(bytes.substr(at, 16), time += at % 64 == 0 ? 2 : 0.16);
  recorder.finish();
  try {
    if (read_recording(recorder.file()).length() == recorder.samples()) return;
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
  throw std::logic_error("the saved recording has another length");
}

}  // namespace

std::vector<std::string> data_seeds() {
  std::vector<std::string> seeds;
  for (const Case& one : cases()) seeds.push_back(static_cast<char>(seeds.size()) + one.seed);
  return seeds;
}

bool try_data(std::string_view bytes) try {
  if (bytes.empty()) return false;
  const Case& chosen = cases()[static_cast<unsigned char>(bytes[0]) % cases().size()];
  const TemporaryFolder folder;
  if (chosen.file.empty()) {
    record(bytes.substr(1), folder.path());
    return true;
  }
  write_files(folder.path(), {{"a.csv", "time (s),x\n" + counting_rows("{0},{1}\n")},
                              {"b.sigmf-data", std::string(64, '\1')},
                              {chosen.file, std::string(bytes.substr(1))}});
  check(load_dataset(folder.path() / chosen.opened, Task::kClassification, chosen.settings, false));
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace smidge
