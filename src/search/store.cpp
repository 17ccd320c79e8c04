#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "search/jobs.h"

namespace smidge {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FormCost, cycles, wait_cycles, longest_call, flash_bytes, state_bytes, stack_bytes)

namespace search {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, error, weights, work, features, layers, metrics, baselines, loss, whole,
                                   stream, decision_seconds, summary)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Span, begin, end, side)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sides, method, recordings, groups, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, step, settings, fingerprint, shortening, model)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Batch, sides, jobs)

namespace {

std::string versioned(nlohmann::json record) {
  record["version"] = kWorkFormatVersion;
  return record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

template <class Record>
std::optional<Record> read_record(const Path& file) {
  if (!std::filesystem::exists(file)) return std::nullopt;
  try {
    const nlohmann::json record = nlohmann::json::parse(read_file(file));
    if (record.at("version") == kWorkFormatVersion) return record.get<Record>();
    return std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;  // as a power cut can leave it
  }
}

}  // namespace

std::optional<Outcome> Store::find(const std::string& key) const {
  return read_record<Outcome>(folder_ / (key + ".json"));
}

std::vector<Job> Store::unfinished(const std::vector<Job>& jobs) const {
  std::vector<Job> left;
  std::set<std::string> seen;
  for (const Job& job : jobs) {
    if (const std::string key = key_of(job); seen.insert(key).second && !find(key)) left.push_back(job);
  }
  return left;
}

// One thread at a time, since writing changes the whole process's handling of interrupts.
void Store::keep(const std::string& key, const Outcome& outcome, const std::string& model) {
  const std::lock_guard lock(mutex_);
  if (!model.empty()) write_file(model_file(key), model);
  write_file(folder_ / (key + ".json"), versioned(outcome));
}

void Store::forget(const std::string& key) const { std::filesystem::remove(folder_ / (key + ".json")); }

Path Store::keep(const Batch& batch) {
  const std::string text = versioned(batch);
  Path file = folder_ / fmt::format("batch-{}.json", digest(text));
  write_file(file, text);
  return file;
}

Batch read_batch(const Path& file) {
  std::optional<Batch> batch = read_record<Batch>(file);
  if (!batch) fail("{} is not a batch of jobs from this version of Smidge", file.string());
  return std::move(*batch);
}

}  // namespace search
}  // namespace smidge
