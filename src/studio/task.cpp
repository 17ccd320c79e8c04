#include "studio/task.h"

#include <csignal>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/confinement.h"
#include "base/error.h"
#include "base/progress.h"
#include "studio/studio.h"

namespace smidge::studio {

void work_for_studio(const Path& folder) {
  confine_files_to({std::filesystem::absolute(folder), std::filesystem::temp_directory_path(), user_boards_file()});
  Progress::send_to(
      [last = 0.0](const std::string& step, size_t done, size_t total, const Progress::Figures& figures) mutable {
        if (figures.empty() && done < total && steady_seconds() - last < 0.1) return;
        last = steady_seconds();
        Json event = {{"step", step}, {"done", done}, {"total", total}};
        for (const auto& [name, value] : figures) event[name] = value;
        fmt::print(stderr, "{}\n", json_text(event));
      });
}

TaskRunner::~TaskRunner() {
  cancel();
  if (follower_.joinable()) follower_.join();
}

void TaskRunner::start(const std::string& kind, Texts arguments) {
  const std::lock_guard lock(mutex_);
  if (process_) fail("a {} is running; wait for it, or cancel it", status_.kind);
  if (follower_.joinable()) follower_.join();
  arguments.insert(arguments.begin(), {"env", "TMPDIR=" + scratch_.emplace().path().string(),
                                       std::filesystem::read_symlink("/proc/self/exe")});
  arguments.insert(arguments.end(), {"--for-studio", ".", "--json"});
  process_.emplace(arguments, true);
  status_ = {.kind = kind, .state = "running", .started = steady_seconds()};
  ++number_;
  follower_ = std::thread([this] { follow(); });
}

void TaskRunner::cancel() {
  const std::lock_guard lock(mutex_);
  if (!process_) return;
  status_.is_cancelled = true;
  process_->send_signal(SIGTERM);
}

void TaskRunner::follow() {
  if (!process_) return;
  while (const std::optional<std::string> line = process_->read_line()) take_line(*line);
  const std::lock_guard lock(mutex_);
  const int ending = process_->finish().status;
  process_.reset();
  scratch_.reset();
  status_.ended = steady_seconds();
  status_.state = ending == 0 ? "done" : (status_.is_cancelled ? "cancelled" : "failed");
  if (ending != 0 && status_.error.empty())
    status_.error = fmt::format("it ended with status {}, perhaps for lack of memory", ending);
}

void TaskRunner::take_line(const std::string& line) {
  const Json event = Json::parse(line, nullptr, false);
  const std::lock_guard lock(mutex_);
  if (!event.is_object()) {
    status_.stage = line;
    status_.total = 0;
  } else if (event.contains("step")) {
    status_.step = event["step"];
    status_.done = event["done"];
    status_.total = event["total"];
    if (!event.contains("loss")) return;
    if (status_.done == 1) status_.losses.clear();
    status_.losses.emplace_back(event["loss"], event["validation"]);
  } else {
    status_.error = event.value("error", "");
  }
}

Json TaskRunner::status() {
  constexpr size_t kMostPoints = 500;
  const std::lock_guard lock(mutex_);
  Json epochs = Json::array();
  for (size_t i = 0; i < status_.losses.size(); i += status_.losses.size() / kMostPoints + 1)
    epochs.push_back({i + 1, status_.losses[i].first, status_.losses[i].second});
  return {{"number", number_},      {"kind", status_.kind},
          {"state", status_.state}, {"stage", status_.stage},
          {"step", status_.step},   {"done", status_.done},
          {"total", status_.total}, {"epochs", epochs},
          {"error", status_.error}, {"seconds", (process_ ? steady_seconds() : status_.ended) - status_.started}};
}

}  // namespace smidge::studio
