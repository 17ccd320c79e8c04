#include "train/trainer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/error.h"
#include "base/progress.h"
#include "features/extraction.h"
#include "graph/executor.h"
#include "train/adam.h"
#include "train/loss.h"
#include "train/network.h"
#include "train/presence.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace smidge {
namespace {

using training::Floats;

// Adam's averages decay through the subnormal floats, on which x86 processors are very slow.
class FlushSubnormals {
#ifdef __x86_64__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | 0x8040); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

// Augmentation makes a new window of each repeat, so a handful of clips still gives full batches, and enough of them.
constexpr size_t kFewestInEpoch = 128;

std::vector<Example> repeated(std::vector<Example> examples, size_t fewest) {
  const std::vector<Example> once = examples;
  while (!once.empty() && examples.size() < fewest) examples.insert(examples.end(), once.begin(), once.end());
  return examples;
}

class Trainer {
 public:
  Trainer(Graph graph, const Dataset& dataset, std::vector<Example> examples, const std::vector<Example>& all_examples,
          const Framing& framing, const TrainSettings& settings, const Graph* kept)
      : dataset_(dataset),
        window_(framing.window),
        settings_(settings),
        examples_(repeated(std::move(examples), settings.runs_in_full ? kFewestInEpoch : 0)),
        batch_(static_cast<int>(std::min<size_t>(settings.batch, examples_.size()))),
        steps_in_epoch_(static_cast<int>(examples_.size() / batch_)),
        random_(settings.seed ^ 0x7261696e),
        network_(std::move(graph), batch_, random_),
        loss_(dataset, all_examples, settings, batch_) {
    if (kept != nullptr) {
      kept_.emplace(*kept);
      kept_input_ = Floats(kept->input().count());
    }
    if (settings.with_thresholds || dataset.task == Task::kMultilabel)
      presence_loss_.emplace(dataset, all_examples, settings);
    if (const Augmentation& wanted = settings_.augmentation; wanted.skips_silence || !amounts_of(wanted).empty())
      augmenter_.emplace(dataset, examples_, framing.window, wanted, random_);
    const int usual_steps = settings.runs_in_full ? 2000 : 8000;
    if (settings_.epochs == 0) settings_.epochs = std::clamp(usual_steps / steps_in_epoch_, 10, 200);
    settings_.epochs = divide_up(settings_.epochs, settings_.shortening);
    if (settings_.patience == 0) settings_.patience = divide_up(settings_.epochs, 2);
  }

  Trained run(const std::vector<Example>& validation) {
    [[maybe_unused]] const FlushSubnormals flush;
    Trained trained{.planned_epochs = settings_.epochs};
    Progress progress("Training", settings_.epochs);
    Floats best(network_.parameters().span());
    double best_loss = std::numeric_limits<double>::infinity();
    for (int number = 1; number <= settings_.epochs && number - trained.best_epoch <= settings_.patience; ++number) {
      Epoch epoch{.train_loss = train_epoch()};
      epoch.validation_loss = epoch.train_loss;
      if (!validation.empty()) validate(validation, epoch);
      if (!std::isfinite(epoch.train_loss + epoch.validation_loss)) {
        fail("training diverged in epoch {}; lower learning_rate under [train]", number);
      }
      if (epoch.validation_loss < best_loss || validation.empty() || keeps_last_) {
        best_loss = epoch.validation_loss;
        trained.best_epoch = number;
        std::ranges::copy(network_.parameters().span(), best.data());
      } else if ((number - trained.best_epoch) % std::max(settings_.patience / 3, 1) == 0) {
        plateau_factor_ /= 2;
      }
      trained.epochs.push_back(epoch);
      progress.advance(1, {{"loss", epoch.train_loss}, {"validation", epoch.validation_loss}});
    }
    std::ranges::copy(best.span(), network_.parameters().data());
    trained.graph = network_.to_graph();
    return trained;
  }

  void restore_units(Graph& graph) const { loss_.restore_units(graph); }

 private:
  void load(std::span<const Example> batch, bool augmented) {
    const training::Port& input = network_.input();
    mixtures_.resize(batch.size());
    for (size_t i = 0; i < batch.size(); ++i) {
      float* values = kept_ ? kept_input_.data() : input.values + i * input.size;
      if (augmented && augmenter_) {
        mixtures_[i] = augmenter_->draw(*batch[i].segment, values);
      } else {
        mixtures_[i] = {batch[i].segment};
        std::copy_n(batch[i].samples, window_ * dataset_.channels(), values);
      }
      if (augmented && settings_.jitter > 0) add_jitter(*settings_.jitter, values);
      if (kept_) std::ranges::copy(kept_->run_real(kept_input_.span()), input.values + i * input.size);
    }
  }

  // A mixture's gradient is the same mixture of those that each of its two labels would give.
  void measure(std::span<const Example> batch, training::Tally& tally) {
    const training::Port& output = network_.output();
    if (presence_loss_) return presence_loss_->measure(output, mixtures_, tally);
    loss_.measure(output, batch, tally);
    if (settings_.augmentation.mixup == 0) return;
    const std::vector<float> own(output.gradients, output.gradients + batch.size() * output.size);
    std::vector<Example> others(batch.begin(), batch.end());
    for (size_t i = 0; i < batch.size(); ++i) {
      if (mixtures_[i].second != nullptr) others[i].segment = mixtures_[i].second;
    }
    training::Tally unused;
    loss_.measure(output, others, unused);
    for (size_t i = 0; i < own.size(); ++i)
      output.gradients[i] = std::lerp(output.gradients[i], own[i], mixtures_[i / output.size].share);
  }

  void add_jitter(double deviation, float* row) {
    const int channels = dataset_.channels();
    const double reach = std::sqrt(3.0) * deviation;
    const double common = random_.uniform(-reach, reach);
    for (float& offset : jitter_.span()) offset = static_cast<float>(common + random_.uniform(-reach, reach));
    for (size_t i = 0; i < window_; ++i, row += channels) math_.add_into(channels, jitter_.data(), row);
  }

  // Each window is cut afresh from anywhere in its segment, so the model meets every alignment.
  double train_epoch() {
    for (Example& example : examples_) {
      const Segment& segment = *example.segment;
      example.samples = dataset_.samples_at(segment, segment.begin + random_.below(segment.length() - window_ + 1));
    }
    random_.shuffle(examples_);
    training::Tally tally;
    for (size_t step = 0; step < static_cast<size_t>(steps_in_epoch_); ++step) {
      const std::span<const Example> batch = std::span(examples_).subspan(step * batch_, batch_);
      load(batch, true);
      network_.forward(batch_, true);
      measure(batch, tally);
      network_.backward(batch_);
      update();
    }
    return tally.loss / tally.weight;
  }

  void validate(std::span<const Example> examples, Epoch& epoch) {
    training::Tally tally;
    for (size_t first = 0; first < examples.size(); first += batch_) {
      const std::span<const Example> batch = examples.subspan(first, std::min<size_t>(batch_, examples.size() - first));
      load(batch, false);
      network_.forward(static_cast<int>(batch.size()), false);
      measure(batch, tally);
    }
    epoch.validation_loss = tally.loss / tally.weight;
    epoch.validation_accuracy = tally.correct / static_cast<double>(examples.size());
  }

  [[nodiscard]] double schedule_factor() const {
    const double done = static_cast<double>(steps_) / settings_.epochs / steps_in_epoch_;
    constexpr double kWarmUp = 0.03;
    switch (settings_.schedule) {
      case RateSchedule::kCosine: return std::min(done / kWarmUp, (1 + std::cos(std::numbers::pi * done)) / 2);
      case RateSchedule::kPlateau: return plateau_factor_;
      case RateSchedule::kConstant: break;
    }
    return 1;
  }

  void update() {
    ++steps_;
    adam_.update(settings_.learning_rate * schedule_factor(), settings_.weight_decay, network_.gradients(),
                 network_.decayed(), network_.parameters());
  }

  const training::ArrayMath& math_ = training::fastest_array_math();
  const Dataset& dataset_;
  size_t window_;
  TrainSettings settings_;
  bool keeps_last_ = settings_.runs_in_full && settings_.patience == 0 && settings_.schedule == RateSchedule::kCosine;
  std::vector<Example> examples_;
  int batch_;
  int steps_in_epoch_;
  Random random_;
  training::Network network_;
  training::Loss loss_;
  std::optional<training::PresenceLoss> presence_loss_;  // in place of the other
  std::optional<training::Augmenter> augmenter_;
  std::vector<training::Mixture> mixtures_;  // of the batch
  Floats jitter_{static_cast<size_t>(dataset_.channels())};
  std::optional<Executor> kept_;
  Floats kept_input_;
  training::Adam adam_{network_.parameters().size()};
  int64_t steps_ = 0;
  double plateau_factor_ = 1;
};

}  // namespace

const char* name_of(RateSchedule schedule) {
  switch (schedule) {
    case RateSchedule::kConstant: return "constant";
    case RateSchedule::kPlateau: return "plateau";
    case RateSchedule::kCosine: break;
  }
  return "cosine";
}

Trained train(Graph graph, const Dataset& dataset, const Segments& training, const Segments& validation,
              const Framing& framing, const TrainSettings& settings, const Graph* kept) {
  const std::vector<Example> examples = cut_windows(dataset, training, framing);
  const std::vector<Example> held_back = cut_windows(dataset, validation, framing);
  std::vector<Example> all = examples;
  all.insert(all.end(), held_back.begin(), held_back.end());
  Trainer trainer(std::move(graph), dataset, examples, all, framing, settings, kept);
  Trained trained = trainer.run(held_back);
  trained.validated = trained.graph;
  if (settings.refit && !held_back.empty()) {
    // Validation has shown how long training helps. The last stretch is no longer, and its rate falls to nothing.
    TrainSettings last = settings;
    last.epochs = trained.refit_epochs =
        std::clamp(trained.best_epoch, 1, divide_up(trained.planned_epochs, settings.runs_in_full ? 1 : 3));
    if (settings.runs_in_full) ++last.seed;
    last.schedule = RateSchedule::kCosine;
    trained.graph = Trainer(std::move(trained.graph), dataset, all, all, framing, last, kept).run({}).graph;
  }
  if (settings.with_thresholds) {
    const Graph whole = kept != nullptr ? attach(*kept, trained.validated) : trained.validated;
    trained.thresholds = choose_thresholds(whole, dataset, validation, framing, settings.augmentation.skips_silence);
    // A classifier whose data has no class none has one more output for it.
    const bool has_spare = trained.graph.output().count() > std::ssize(dataset.labels);
    const int none = has_spare ? static_cast<int>(dataset.labels.size()) : none_among(dataset.labels);
    for (Graph* each : {&trained.graph, &trained.validated}) fold_thresholds(*each, trained.thresholds, none);
  }
  trainer.restore_units(trained.graph);
  trainer.restore_units(trained.validated);
  return trained;
}

}  // namespace smidge
