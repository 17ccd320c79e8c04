#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/analyze.h"
#include "cli/run.h"
#include "data/source.h"
#include "data/table.h"
#include "project/season.h"
#include "project/sound_clusters.h"

namespace smidge::cli {
namespace {

struct ClustersOptions {
  Path model;
  std::vector<Path> inputs;
  Path file;
  Path clips;
  ClusterSettings settings;
};

std::string answer_name(const Signal& signal, int label) {
  if (is_quantity(signal.task)) return "";
  return label < 0 ? kNoneLabel : signal.labels[label];
}

void write_clustered_windows(const SoundClusters& found, const Signal& signal, const Path& folder,
                             const Writer& write) {
  write("file,start,end,cluster,distance,answer\n");
  Texts names;
  for (const ScannedFile& file : found.files()) names.push_back(listed_path(file.path, folder));
  found.for_each_window([&](const ClusteredWindow& window) {
    write(fmt::format("{},{},{},{},{:.3f},{}\n", names[window.file], to_millionths(window.start),
                      to_millionths(window.end), window.cluster + 1, window.distance,
                      csv_text(answer_name(signal, window.label))));
  });
}

void describe_clusters(const SoundClusters& found, const Signal& signal, Output& output) {
  Rows rows = {{"cluster", "the model says", "listen to", "at", "windows", "recordings"}};
  size_t windows = 0;
  output.json["clusters"] = Json::array();
  for (const SoundCluster& cluster : found.clusters()) {
    const auto& [label, count] =
        *std::ranges::max_element(cluster.answers, {}, [](const auto& entry) { return entry.second; });
    const double share = static_cast<double>(count) / static_cast<double>(cluster.windows);
    const std::string answer = answer_name(signal, label);
    Json examples = Json::array();
    for (const ClusteredWindow& one : cluster.examples) {
      examples.push_back({{"file", found.files()[one.file].path.string()},
                          {"start", to_millionths(one.start)},
                          {"end", to_millionths(one.end)}});
    }
    output.json["clusters"].push_back({{"cluster", rows.size()},
                                       {"windows", cluster.windows},
                                       {"recordings", cluster.recordings},
                                       {"answer", answer},
                                       {"answer_share", share},
                                       {"examples", examples}});
    rows.push_back({std::to_string(rows.size()),
                    answer.empty() ? "" : fmt::format("{} ({:.0f} %)", answer, 100 * share),
                    found.files()[cluster.examples[0].file].path,
                    fmt::format("{:.1f}{}", cluster.examples[0].start, signal.rate > 0 ? " s" : ""),
                    with_commas(static_cast<int64_t>(cluster.windows)), std::to_string(cluster.recordings)});
    windows += cluster.windows;
  }
  output.json["windows"] = windows;
  output.json["silhouette"] = found.silhouette();
  const Summary summary = {
      {"Embedding", fmt::format("the {} values that go into the layer {}", found.width(), found.layer())},
      {"Silhouette", fmt::format("{:.2f}, from 0 for clusters that run together to 1", found.silhouette())}};
  output.text =
      windows == 0 ? "The model knows the class of every window.\n" : to_text(rows, 3) + "\n" + to_text(summary);
}

ClipCounts save_examples(const SoundClusters& found, ClipFolder& folder) {
  constexpr double kSlack = 0.002;  // so that a clip still holds a window once it is rounded and resampled
  ClipCounts counts;
  for (const SoundCluster& cluster : found.clusters()) {
    for (const ClusteredWindow& one : cluster.examples) {
      const std::string name = fmt::format("cluster_{:02}", one.cluster + 1);
      const Path& recording = found.files()[one.file].path;
      ++(folder.save(recording, std::max(one.start - kSlack, 0.0), one.end + kSlack, name) ? counts.saved
                                                                                           : counts.known);
    }
  }
  return counts;
}

void cluster_recordings(const ClustersOptions& options, Output& output) {
  const Model model = load_model(options.model);
  const std::vector<Path> files = recordings_for(model, options.inputs);
  check_not_among(options.file, files);
  check_not_among(options.file, {options.model});
  if (!options.file.empty() && !std::filesystem::exists(options.file)) check_writable(options.file);
  std::optional<ClipFolder> clips = open_clips(options.clips, files);
  const SoundClusters found(model, files, options.settings);
  report_scan(found.files(), output);
  describe_clusters(found, signal_of(model), output);
  if (!options.file.empty()) {
    write_file(options.file, [&](const Writer& write) {
      write_clustered_windows(found, signal_of(model), options.file.parent_path(), write);
    });
    announce(options.file, "each window's cluster", output);
  }
  if (clips) output.text += report_clips(options.clips, save_examples(found, *clips), output);
}

}  // namespace

Action clusters_analysis(Command& command) {
  const auto options = std::make_shared<ClustersOptions>();
  command.required("MODEL", "", "A .smidge file that was built from recordings", store(options->model));
  command.repeated("INPUT", "", "Recordings, or folders of them",
                   [options](const std::string& path) { options->inputs.emplace_back(path); });
  command.optional("-o,--output", "FILE", "A CSV file for each window's cluster", store(options->file));
  command.optional("-k,--clusters", "N", "How many to make. By default from 2 to 16, by how well they separate",
                   [options](const std::string& text) { options->settings.count = parse_whole(text, 1, 200); });
  command.flag("--unknown", "Only the windows in which the model finds none of its classes",
               options->settings.only_unknown);
  command.optional("--clips", "DIR", "Save examples of each in DIR/cluster_01/ and so on, to listen to and rename",
                   store(options->clips));
  command.optional("--examples", "N", "How many for each cluster: 5 by default",
                   [options](const std::string& text) { options->settings.examples = parse_whole(text, 1, 1000); });
  return [options](Output& output) { cluster_recordings(*options, output); };
}

}  // namespace smidge::cli
