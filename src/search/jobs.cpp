#include "search/jobs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "graph/streaming.h"
#include "project/inference.h"

namespace smidge::search {
namespace {

class Worker {
 public:
  Worker(const Job& job, const Variant& variant, Store& store)
      : job_(job), key_(key_of(job)), project_(project_of(job.settings)), variant_(variant), store_(store) {
    static_cast<DataSettings&>(project_) = variant.settings;
  }

  void run() {
    switch (job_.step) {
      case Step::kSize: succeeds([&] { size(); }); break;
      case Step::kTrain: succeeds([&] { train(); }); break;
      case Step::kCost: cost(); break;
      case Step::kBuild: build_whole(); break;
    }
    store_.keep(key_, outcome_, model_);
  }

 private:
  // For work that touches no file and starts no program, so that it would fail in the same way again.
  template <class Work>
  bool succeeds(Work work) {
    try {
      work();
    } catch (const Error& error) {
      outcome_.error = error.what();
    }
    return outcome_.error.empty();
  }

  [[nodiscard]] std::vector<Design> designs() const {
    return make_designs(project_, variant_.dataset, variant_.split, variant_.window);
  }

  [[nodiscard]] std::vector<Example> validation(const Framing& framing) const {
    return cut_windows(variant_.dataset, variant_.split.validation, framing);
  }

  void describe(const Design& design) {
    outcome_.features = design.features;
    outcome_.layers = design.layers;
    outcome_.weights = weights_in(simplify(design.network));
    outcome_.work = work_of(design);
  }

  void size() {
    const std::vector<Design> all = designs();
    for (const Design& design : all) {
      outcome_.error.clear();
      describe(design);
      if (succeeds([&] { check_size_early(design, target_of(project_), project_.budget); })) return;
    }
    // An untrained model may defeat the quantizer where a trained one would not, which says nothing of its size.
    const std::string error = std::exchange(outcome_.error, "");
    const bool can_be_sized = succeeds([&] { check_size_early(all.back(), {bare_core("portable")}, {}); });
    outcome_.error = can_be_sized ? error : "";
  }

  void train() {
    project_.train.refit = false;
    project_.train.shortening = job_.shortening;
    // With fewer steps at the same rate, a look would favour whatever is learnt first over what is learnt best.
    project_.train.learning_rate *= std::sqrt(job_.shortening);
    const bool in_full = job_.shortening == 1;
    std::vector<Fit> fits;
    for (Design& design : designs()) {
      if (fits.empty() || could_beat(design, fits[0]))
        fits.push_back(fit(project_, std::move(design), variant_.dataset, variant_.split, in_full));
    }
    if (fits.size() > 1) rank(fits, project_.task);
    const Fit& best = fits[0];
    describe(best.design);
    const Graph& graph = in_full ? best.quantized.graph : best.real;
    const std::vector<Example> windows = validation(best.design.framing);
    const std::vector<float> outputs = predict(graph, windows);
    if (!std::ranges::all_of(outputs, [](float value) { return std::isfinite(value); }))
      fail("training diverged; lower learning_rate under [train]");
    outcome_.metrics = metrics_of(score(project_.task, outputs, windows, none_among(best.design.labels)));
    if (!best.trained.epochs.empty()) outcome_.loss = best.best_epoch().validation_loss;
    if (!in_full) return;
    for (const Baseline& baseline : classical_baselines(project_, variant_.dataset, windows, variant_.window))
      outcome_.baselines.emplace_back(baseline.name,
                                      is_quantity(project_.task) ? baseline.scores.rmse : baseline.scores.accuracy);
    model_ = serialize_model({graph, signal_for(project_, variant_.dataset, best.design)});
  }

  void cost() {
    const Model model = load_model(store_.model_file(job_.model));
    const Signal& signal = signal_of(model);
    Firmware firmware;
    const auto compile_within_limits = [&] {
      firmware = compile(model, {target_of(project_), project_.name});
      check_could_fit(firmware, {}, is_for_sound(model.graph));
    };
    if (!succeeds(compile_within_limits)) return;
    constexpr size_t kCases = 4;
    const std::vector<Example> cases = spread(validation({model.window(), signal.hop}), kCases);
    const Profile measured = profile(model, firmware, encode_windows(model.graph.input(), cases));
    outcome_.whole = measured.headline();
    outcome_.stream = measured.stream.value_or(measured.whole);
    outcome_.decision_seconds = signal.rate > 0 ? signal.hop / signal.rate : 0;
    succeeds([&] { check_fits(measured, project_.budget); });
  }

  // Its errors may be the machine's as well, so the search forgets them before it asks again.
  void build_whole() {
    Build result;
    if (!succeeds([&] { result = build(project_, variant_.dataset, [](const std::string& /*stage*/) {}); })) return;
    // The build saw only that every segment had its side.
    result.split_method = variant_.split.method;
    result.notes = variant_.dataset.notes;
    result.notes.insert(result.notes.end(), variant_.split.notes.begin(), variant_.split.notes.end());
    save_build(result, store_.folder() / key_, false);
    outcome_.metrics = metrics_of(result.fit.scores);
    outcome_.summary = summary_of(result);
  }

  const Job& job_;
  std::string key_;
  Project project_;
  const Variant& variant_;
  Store& store_;
  Outcome outcome_;
  std::string model_;
};

}  // namespace

std::string key_of(const Job& job) {
  Settings settings = job.settings;
  settings.erase({"data", "path"});  // the fingerprint stands for it, so the recordings may be moved
  std::string text = fmt::format("{} {} {} {} {} {}\n", SMIDGE_VERSION, kWorkFormatVersion, static_cast<int>(job.step),
                                 job.fingerprint, job.shortening, job.model);
  if (job.step != Step::kTrain) {
    const Board board = target_of(project_of(settings)).board;  // users can redefine it
    text += fmt::format("{} {} {} {} {} {} {} {}\n", board.core.name, board.clock, board.flash, board.ram,
                        board.wait_states, board.code_cache, board.data_cache, board.flash_line);
  }
  if (job.shortening > 1) settings.erase({"model", "precision"});
  return digest(text + text_of(settings));
}

void run_here(const std::vector<Job>& jobs, Variants& variants, Store& store, size_t most_cores) {
  Progress progress("Jobs", jobs.size());
  const auto run = [&](size_t index) {
    const Job& job = jobs[index];
    const std::shared_ptr<const Variant> variant = variants.get(job.settings);
    if (variant->fingerprint != job.fingerprint) fail("the data has changed during the search; run it again");
    Worker(job, *variant, store).run();
    progress.advance();
  };
  take_in_turn(jobs.size(), run, most_cores);
}

}  // namespace smidge::search
