#include "search/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace smidge::search {
namespace {

namespace fs = std::filesystem;
using Indices = std::vector<size_t>;

class Search {
 public:
  Search(const Grid& grid, const Path& folder, bool on_slurm, const Tell& tell)
      : grid_(grid),
        rules_(grid.rules),
        on_slurm_(on_slurm),
        tell_(tell),
        variants_(grid.candidates),
        store_(folder / "work"),
        results_{.rules = grid.rules, .axes = grid.axes} {}

  Results run() {
    prepare();
    Indices queue = size_up();
    size_t wanted = rules_.finalists > 0 ? rules_.finalists : std::clamp<size_t>(queue.size() / 16, 4, 24);
    if (rules_.sweep) wanted = queue.size();
    const bool trains_all = rules_.exhaustive || rules_.sweep;
    if (trains_all) {
      train_in_full(queue, rules_.repeats);
      sort_by_promise(queue);
    } else {
      drop_early(queue, wanted);
    }
    // A finalist that turns out to break a limit gives its place to the next in line.
    for (size_t fitting = 0; fitting < wanted && !queue.empty();) {
      Indices finalists = take_first(queue, wanted - fitting);
      if (!trains_all) train_in_full(finalists, rules_.repeats);
      measure_costs(finalists);
      fitting += finalists.size();
    }
    do {
      find_fronts();
    } while (!build_pick());
    make_shortlist();
    return std::move(results_);
  }

 private:
  static Indices take_first(Indices& from, size_t count) {
    const auto end = from.begin() + static_cast<ptrdiff_t>(std::min(count, from.size()));
    Indices taken(from.begin(), end);
    from.erase(from.begin(), end);
    return taken;
  }

  void prepare() {
    for (const Choice& target : grid_.targets) {
      const Board board = target_of(project_of(target.settings)).board;
      Texts words = target.values;
      if (std::ranges::count(words, board.title()) == 0) words.insert(words.begin(), board.title());
      results_.targets.push_back({fmt::format("{}", fmt::join(words, ", ")), board});
    }
    std::map<std::string, std::string> inputs;
    std::string project;
    bool has_own_split = false;
    for (const Choice& candidate : grid_.candidates) {
      const std::shared_ptr<const Variant> variant = variants_.get(candidate.settings);
      entries_.push_back({candidate, variant->fingerprint, variant->dataset.rate});
      check_limits_apply(results_.targets[0].board, rules_, variant->dataset.rate);
      results_.simulated |= variant->settings.path.empty();
      has_own_split |= variant->has_own_split;
      inputs[data_key(candidate.settings)] = variant->fingerprint;
      project += text_of(candidate.settings);
    }
    if (has_own_split) {
      results_.notes.emplace_back(
          "some candidates read other recordings than the rest, and were split on their own; give the recordings "
          "groups "
          "to compare them on the same ones");
    }
    for (const Choice& target : grid_.targets) project += text_of(target.settings);
    inputs["project"] = digest(project);
    notice_changes(inputs);
  }

  // Only for the user's sake: outcomes that no longer apply have other keys, and are never found.
  void notice_changes(const std::map<std::string, std::string>& inputs) {
    bool project_changed = false;
    bool data_changed = false;
    for (const auto& [name, earlier] : store_.find("inputs").value_or(Outcome{}).summary) {
      if (inputs.contains(name) && inputs.at(name) != earlier)
        (name == "project" ? project_changed : data_changed) = true;
    }
    if (project_changed || data_changed) {
      tell_(fmt::format("The {} has changed since the last search here; only work that still applies is kept",
                        data_changed ? "data" : "project"));
    }
    store_.keep("inputs", {.summary = {inputs.begin(), inputs.end()}});
  }

  [[nodiscard]] Job job_for(size_t index, Step step, std::optional<size_t> target = std::nullopt) const {
    Job job{step, entries_[index].choice.settings, entries_[index].fingerprint};
    if (target) job.settings.insert(grid_.targets[*target].settings.begin(), grid_.targets[*target].settings.end());
    return job;
  }

  std::vector<Outcome> run_jobs(const std::vector<Job>& jobs, const std::string& purpose) {
    if (jobs.empty()) return {};
    std::vector<Job> left = store_.unfinished(jobs);
    const auto known =
        std::ranges::count_if(jobs, [&](const Job& job) { return store_.find(key_of(job)).has_value(); });
    tell_(known == 0 ? purpose : fmt::format("{} ({} of {} jobs are already done)", purpose, known, jobs.size()));
    results_.jobs_done += left.size();
    std::ranges::stable_sort(left, {}, &Job::fingerprint);  // so that each dataset is read once
    if (!on_slurm_) {
      run_here(left, variants_, store_);
    } else if (!left.empty()) {
      run_on_slurm({variants_.sides(), left}, store_, rules_.slurm_tasks, tell_);
    }
    std::vector<Outcome> outcomes;
    for (const Job& job : jobs) {
      std::optional<Outcome> outcome = store_.find(key_of(job));
      if (!outcome) fail("an outcome has gone from {}; run the search again", store_.folder().string());
      outcomes.push_back(std::move(*outcome));
    }
    return outcomes;
  }

  void drop_failed(Indices& indices) const {
    std::erase_if(indices, [&](size_t index) { return !entries_[index].problem.empty(); });
  }

  // One job for each of them. Those that fail are taken out.
  void run_round(Indices& indices, Step step, int shortening, const std::string& purpose) {
    std::vector<Job> jobs;
    for (const size_t index : indices) {
      jobs.push_back(step == Step::kSize ? job_for(index, step, 0) : job_for(index, step));
      jobs.back().shortening = shortening;
    }
    const std::vector<Outcome> outcomes = run_jobs(jobs, purpose);
    for (size_t i = 0; i < indices.size(); ++i) {
      Entry& entry = entries_[indices[i]];
      entry.problem = outcomes[i].error;
      if (entry.problem.empty() || step == Step::kSize) entry.latest = outcomes[i];
      if (!outcomes[i].metrics.empty()) entry.early_scores.push_back(outcomes[i].metrics[0].second);
    }
    drop_failed(indices);
  }

  Indices size_up() {
    Indices all(entries_.size());
    std::iota(all.begin(), all.end(), size_t{0});
    run_round(all, Step::kSize, 1, fmt::format("Sizing {} candidates", with_commas(std::ssize(all))));
    return all;
  }

  // Until it is measured, arithmetic stands for time, and weights for memory.
  void sort_by_promise(Indices& indices) const {
    std::vector<Point> points;
    for (const size_t index : indices) {
      const Outcome& latest = entries_[index].latest;
      points.push_back(
          entries_[index].point_at(static_cast<double>(rules_.minimize == Aim::kTime ? latest.work : latest.weights)));
    }
    Indices sorted;
    for (const size_t position : by_promise(points)) sorted.push_back(indices[position]);
    indices = std::move(sorted);
  }

  // Successive halving, in three cuts of equal ratio. Those that are cut stay in the queue, behind the others. The last
  // round is the first of the finalists' repeats.
  void drop_early(Indices& queue, size_t wanted) {
    if (queue.empty()) return;
    const double kept = std::cbrt(static_cast<double>(wanted) / static_cast<double>(queue.size()));
    auto count = static_cast<double>(queue.size());
    for (const int shortening : {16, 4, 1}) {
      if (queue.size() <= wanted) return;
      Indices best = take_first(queue, std::lround(count));
      if (shortening == 1) {
        train_in_full(best, 1);
      } else {
        run_round(best, Step::kTrain, shortening,
                  fmt::format("Training {} for 1/{} of the epochs", with_commas(std::ssize(best)), shortening));
      }
      sort_by_promise(best);
      queue.insert(queue.begin(), best.begin(), best.end());
      count *= kept;
    }
  }

  void train_in_full(Indices& indices, int repeats) {
    std::vector<Job> jobs;
    std::vector<uint64_t> seeds;
    for (const size_t index : indices) {
      entries_[index].repeats.clear();
      entries_[index].failures.clear();
      const uint64_t first = project_of(entries_[index].choice.settings).train.seed;
      for (int repeat = 0; repeat < repeats; ++repeat) {
        seeds.push_back((first + repeat) & INT64_MAX);
        jobs.emplace_back(job_for(index, Step::kTrain)).settings[{"train", "seed"}] = std::to_string(seeds.back());
      }
    }
    const std::vector<Outcome> outcomes =
        run_jobs(jobs, fmt::format("Training {} in full, in {} runs", indices.size(), jobs.size()));
    for (size_t i = 0; i < jobs.size(); ++i) {
      Entry& entry = entries_[indices[i / repeats]];
      if (outcomes[i].error.empty()) {
        entry.repeats.push_back({seeds[i], key_of(jobs[i]), outcomes[i]});
      } else {
        entry.failures.push_back(fmt::format("seed {}: {}", seeds[i], outcomes[i].error));
      }
    }
    for (const size_t index : indices) {
      Entry& entry = entries_[index];
      std::ranges::stable_sort(entry.repeats, {}, [](const Repeat& one) {
        return std::pair(-merit_of(one.outcome.metrics), one.outcome.loss);
      });
      if (entry.repeats.empty()) {
        entry.problem = entry.failures[0];
      } else {
        entry.latest = entry.repeats[0].outcome;
      }
    }
    drop_failed(indices);
  }

  void measure_costs(Indices& indices) {
    const size_t targets = grid_.targets.size();
    std::vector<Job> jobs;
    for (const size_t index : indices) {
      Entry& entry = entries_[index];
      entry.settings = job_for(index, Step::kBuild, 0).settings;
      entry.settings[{"train", "seed"}] = std::to_string(entry.repeats[0].seed);
      entry.settings[{"model", "features"}] = list_literal(entry.latest.features);
      entry.settings[{"model", "layers"}] = list_literal(entry.latest.layers);
      const std::string& key = entry.repeats[0].key;
      results_.files[fmt::format("finalists/{}.smidge", index + 1)] = read_file(store_.model_file(key));
      for (size_t target = 0; target < targets; ++target)
        jobs.emplace_back(job_for(index, Step::kCost, target)).model = key;
    }
    const std::vector<Outcome> outcomes = run_jobs(jobs, fmt::format("Measuring {} on the emulator", indices.size()));
    for (size_t i = 0; i < jobs.size(); ++i) {
      Entry& entry = entries_[indices[i / targets]];
      entry.costs.push_back(cost_of(outcomes[i], results_.targets[i % targets].board, rules_));
      entry.problem = entry.costs[0].problem;
    }
    drop_failed(indices);
  }

  void find_fronts() {
    for (size_t target = 0; target < results_.targets.size(); ++target) {
      Indices fitting;
      std::vector<Point> points;
      for (size_t index = 0; index < entries_.size(); ++index) {
        const std::vector<Cost>& costs = entries_[index].costs;
        if (costs.empty() || !costs[target].problem.empty()) continue;
        fitting.push_back(index);
        points.push_back(entries_[index].point_at(costs[target].towards(rules_.minimize)));
      }
      Destination& destination = results_.targets[target];
      destination.front.clear();
      for (const size_t position : pareto_front(points)) destination.front.push_back(fitting[position]);
      destination.pick = points.empty() ? std::nullopt : std::optional(fitting[recommend(points, rules_.tolerance)]);
      // A sweep may make the task itself easier, so its best score is no reason to choose.
      if (rules_.sweep && !fitting.empty()) destination.pick = fitting[0];
    }
  }

  [[noreturn]] void fail_with_nearest() const {
    const auto nearest = std::ranges::min_element(entries_, {}, [](const Entry& one) {
      return std::tuple(one.costs.empty(), one.latest.work == 0, one.latest.work);
    });
    fail("none of the {} candidates will do. Number {} ({}) is out because {}", entries_.size(),
         nearest - entries_.begin() + 1, fmt::join(nearest->choice.values, ", "), nearest->problem);
  }

  // The best repeat is trained again, which gives the same model, and then goes on as `smidge build` does. That last
  // stretch can widen a layer's integers, and so take it over a limit.
  bool build_pick() {
    if (!results_.targets[0].pick) fail_with_nearest();
    const size_t index = results_.recommended = *results_.targets[0].pick;
    Entry& entry = entries_[index];
    Job job = job_for(index, Step::kBuild, 0);
    job.settings = entry.settings;
    const std::string key = key_of(job);
    if (!store_.find(key).value_or(Outcome{}).error.empty()) store_.forget(key);
    results_.built = run_jobs({job}, fmt::format("Building number {}, and scoring it on the test data", index + 1))[0];
    if (!results_.built.error.empty()) {
      entry.problem = entry.costs[0].problem = results_.built.error;
      results_.notes.push_back(fmt::format("number {} was passed over: {}", index + 1, entry.problem));
      return false;
    }

    const Path built = store_.folder() / key;
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(built)) {
      if (file.is_regular_file() && !file.path().filename().native().starts_with('.'))
        results_.files[file.path().lexically_relative(built)] = read_file(file.path());
    }
    return true;
  }

  // Montes-Sánchez and others' rule, which goes by each candidate's best repeat.
  void make_shortlist() {
    if (is_quantity(project_of(entries_[results_.recommended].settings).task)) return;
    for (const double threshold : rules_.thresholds) {
      std::map<std::pair<double, std::string>, size_t> smallest;  // by rate, and then by the rest of the data settings
      for (size_t index = 0; index < entries_.size(); ++index) {
        const Entry& entry = entries_[index];
        if (entry.repeats.empty() || merit_of(entry.latest.metrics) < threshold) continue;
        size_t& best = smallest.try_emplace({entry.rate, entry.fingerprint}, index).first->second;
        if (entry.latest.weights < entries_[best].latest.weights) best = index;
      }
      for (const auto& [data, index] : smallest) results_.shortlist.push_back({threshold, index});
    }
  }

  const Grid& grid_;
  const Rules& rules_;
  bool on_slurm_;
  const Tell& tell_;
  Variants variants_;
  Store store_;
  Results results_;
  std::vector<Entry>& entries_ = results_.entries;
};

}  // namespace

Spread Entry::spread_of(size_t metric) const {
  const double first = repeats[0].outcome.metrics[metric].second;
  Spread spread{first, 0, first};
  for (const Repeat& repeat : repeats) {
    const double value = repeat.outcome.metrics[metric].second;
    spread = {std::min(spread.low, value), spread.mean + value, std::max(spread.high, value)};
  }
  spread.mean /= static_cast<double>(repeats.size());
  return spread;
}

Point Entry::point_at(double cost) const {
  const double merit = merit_of(latest.metrics);
  return {repeats.empty() ? merit : std::copysign(spread_of(0).mean, merit), cost, latest.loss};
}

Results run_search(const Grid& grid, const Path& folder, bool on_slurm, const Tell& tell) {
  check_writable(folder);
  on_slurm ? check_slurm() : static_cast<void>(find_cross_tool("g++"));
  return Search(grid, folder, on_slurm, tell).run();
}

}  // namespace smidge::search
