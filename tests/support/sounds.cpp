#include "support/sounds.h"

#include <sndfile.h>

#include <numbers>

#include "base/error.h"
#include "base/random.h"
#include "features/front_end.h"

namespace smidge {

void write_tones(const Path& path, double seconds, const std::vector<Tone>& tones, const SoundFileSettings& settings) {
  Random random(settings.seed);
  std::vector<float> samples(std::lround(seconds * settings.rate));
  for (float& sample : samples) sample = static_cast<float>(random.uniform(-settings.noise, settings.noise));
  for (const Tone& tone : tones) {
    for (auto i = std::lround(tone.start * settings.rate); i < std::lround(tone.end * settings.rate); ++i)
      samples[i] += static_cast<float>(0.3 * std::sin(2 * std::numbers::pi * tone.pitch * i / settings.rate));
  }
  std::filesystem::create_directories(path.parent_path());
  SF_INFO info{.samplerate = settings.rate, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  SNDFILE* file = sf_open(path.c_str(), SFM_WRITE, &info);
  if (file == nullptr) fail("cannot write {}", path.string());
  if (!settings.comment.empty()) sf_set_string(file, SF_STR_COMMENT, settings.comment.c_str());
  sf_writef_float(file, samples.data(), std::ssize(samples));
  sf_close(file);
}

// Each logit is the most decibels that its half of the spectrum reaches, less a threshold.
Model tone_model(Task task) {
  Graph graph = make_front_end({"bands 2 frame=256 hop=160"}, {Type::kInt16, {16'000, 1}, {0x1p-15F}}, 16'000);
  const Shape bands = graph.output().shape;
  TensorId values = graph.add_node("real", Convert{}, graph.outputs);
  graph.tensors[values] = {Type::kFloat32, bands};
  MaxPool pool;
  pool.y.kernel = bands[0];
  values = graph.add_node("flat", Reshape{{2}}, {graph.add_node("loudest", pool, {values})});
  std::vector<std::string> labels = {"low", "high"};
  if (task == Task::kClassification) labels.emplace_back(kNoneLabel);
  const auto count = static_cast<int>(labels.size());
  const std::vector<float> weights = {0.2F, 0, 0, 0.2F, 0, 0};
  const std::vector<float> bias = {-2, -2, 0};
  graph.outputs = {
      graph.add_node("logits", Dense{},
                     {values, graph.add_tensor(float_constant({count, 2}, std::span(weights).first(2 * count))),
                      graph.add_tensor(float_constant({count}, std::span(bias).first(count)))})};
  return {graph, Signal{.task = task, .rate = 16'000, .hop = 8000, .labels = labels}};
}

}  // namespace smidge
