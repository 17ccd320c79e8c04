// The units of a search's work. Each is named by a digest of all that decides its outcome, and leaves that outcome in a
// file of that name. So any process may do any of them, none is done twice, and a stale outcome is never found.
#pragma once

#include <mutex>
#include <optional>

#include "project/report.h"
#include "search/selection.h"
#include "search/variants.h"

namespace smidge::search {

// Raise it whenever a job comes to mean something else, so that earlier outcomes are no longer used.
constexpr int kWorkFormatVersion = 1;

enum class Step : uint8_t {
  kSize,   // of the untrained model
  kTrain,  // without the validation data, on which it is scored. Only a full training makes an integer model
  kCost,   // of a trained model, on the emulator
  kBuild,  // the only one that looks at the test data
};

struct Job {
  Step step = Step::kSize;
  Settings settings;
  std::string fingerprint;  // of its data
  int shortening = 1;       // of the training
  std::string model;        // the key of the training whose model is costed
};

std::string key_of(const Job& job);

// Each step fills in its own part.
struct Outcome {
  std::string error;  // a fault of the candidate, such as divergence or a limit that it exceeds
  int64_t weights = 0;
  int64_t work = 0;
  Texts features;
  Texts layers;
  Metrics metrics;
  Metrics baselines;  // the accuracy or RMSE of each classical method
  double loss = 0;
  FormCost whole;
  FormCost stream;
  double decision_seconds = 0;  // from one to the next; 0 if the rate is unknown
  Summary summary;
};

// All that another machine needs to do some jobs.
struct Batch {
  Sides sides;
  std::vector<Job> jobs;
};

// The folder of outcomes. Safe to share among threads, and among processes.
class Store {
 public:
  explicit Store(const Path& folder) : folder_(std::filesystem::absolute(folder)) {}

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] Path model_file(const std::string& key) const { return folder_ / (key + ".smidge"); }

  // Nothing if it is missing or damaged.
  [[nodiscard]] std::optional<Outcome> find(const std::string& key) const;
  [[nodiscard]] std::vector<Job> unfinished(const std::vector<Job>& jobs) const;
  // A model goes first, so that an outcome is never found without it.
  void keep(const std::string& key, const Outcome& outcome, const std::string& model = "");
  void forget(const std::string& key) const;

  Path keep(const Batch& batch);

 private:
  Path folder_;
  std::mutex mutex_;
};

Batch read_batch(const Path& file);

// Does them on every core, or on `most_cores`. A failure that is not the candidate's own ends it, and is not recorded.
void run_here(const std::vector<Job>& jobs, Variants& variants, Store& store, size_t most_cores = SIZE_MAX);

}  // namespace smidge::search
