#include "search/slurm.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/words.h"

namespace smidge::search {
namespace {

using namespace std::chrono_literals;

// Paths reach the program as the script's arguments, so none is ever read by a shell.
constexpr std::string_view kScript = "#!/bin/sh\nexec \"$@\"\n";

class Cluster {
 public:
  explicit Cluster(Store& store)
      : store_(store), name_("smidge-" + digest(std::filesystem::weakly_canonical(store.folder()).string())) {}

  [[nodiscard]] Path logs() const { return store_.folder() / "slurm"; }

  void submit(const Batch& batch, size_t tasks) {
    write_file(logs() / "task.sh", kScript);
    const Process::Result result =
        run_program({"sbatch", "--job-name=" + name_, fmt::format("--array=1-{}", tasks), "--chdir=" + logs().string(),
                     "--output=%A_%a.log", logs() / "task.sh", std::filesystem::read_symlink("/proc/self/exe"),
                     "search", store_.keep(batch), "--output", store_.folder().parent_path(), "--slurm-task"});
    if (result.status != 0) fail("Slurm refused the jobs: {}", trim(result.output));
  }

  // Tasks are found by name, so this also waits for those of an earlier search that was killed.
  void wait(size_t tasks) const {
    Progress progress("Tasks", tasks);
    constexpr int kMostFailures = 5;
    int failures = 0;
    size_t ended = 0;
    for (auto pause = 200ms;; pause = std::min(pause + pause / 8, 10'000ms)) {
      const Process::Result queue =
          Process({"squeue", "--noheader", "--me", "--all", "--array", "--name=" + name_, "--format=%i"}).finish();
      failures = queue.status == 0 ? 0 : failures + 1;
      if (failures == kMostFailures) fail("squeue keeps failing; once it works, run the search again to resume it");
      if (failures == 0) {
        const size_t left = split(queue.output, "\n").size();
        if (left == 0) return;
        for (; ended + left < tasks; ++ended) progress.advance();
      }
      std::this_thread::sleep_for(pause);
    }
  }

 private:
  Store& store_;
  std::string name_;
};

size_t count_from_slurm(const char* variable, const char* otherwise = nullptr) {
  const char* value = std::getenv(variable);
  if (value == nullptr && otherwise == nullptr)
    fail("{} is not set; --slurm-task is for the tasks of --slurm", variable);
  return parse_count(value != nullptr ? value : otherwise);
}

}  // namespace

void check_slurm() {
  for (const char* program : {"sbatch", "squeue"}) {
    if (!find_program(program)) fail("--slurm needs {}; run it on a cluster's login node, or leave it out", program);
  }
}

void run_on_slurm(const Batch& batch, Store& store, size_t most_tasks, const Tell& tell) {
  Cluster cluster(store);
  cluster.wait(0);
  Batch left{batch.sides, store.unfinished(batch.jobs)};
  constexpr int kMostInVain = 3;
  for (int in_vain = 0; !left.jobs.empty();) {
    if (in_vain == kMostInVain) {
      fail(
          "{} jobs failed {} times on the cluster; see the logs in {}, and raise SBATCH_TIMELIMIT or "
          "SBATCH_MEM_PER_NODE "
          "if Slurm ended them",
          left.jobs.size(), kMostInVain, cluster.logs().string());
    }
    const size_t count = left.jobs.size();
    const size_t tasks = std::min(count, most_tasks);
    cluster.submit(left, tasks);
    cluster.wait(tasks);
    left.jobs = store.unfinished(left.jobs);
    in_vain = left.jobs.size() == count ? in_vain + 1 : 0;
    if (!left.jobs.empty()) tell(fmt::format("{} of {} jobs were lost with their tasks", left.jobs.size(), count));
  }
}

void run_slurm_task(const Path& batch_file) {
  const Batch batch = read_batch(batch_file);
  const size_t task = count_from_slurm("SLURM_ARRAY_TASK_ID");
  const size_t tasks = count_from_slurm("SLURM_ARRAY_TASK_COUNT");
  // Neighbouring jobs share a dataset, which the task then reads only once.
  std::vector<Job> share;
  for (size_t i = 0; i < batch.jobs.size(); ++i) {
    if (i * tasks / batch.jobs.size() + 1 == task) share.push_back(batch.jobs[i]);
  }
  Variants variants(batch.sides);
  Store store(batch_file.parent_path());
  run_here(store.unfinished(share), variants, store, count_from_slurm("SLURM_CPUS_ON_NODE", "1"));
}

}  // namespace smidge::search
