// A long command, such as a build, run as a child of the studio. So it can be stopped at any moment, gives its memory
// back, and does exactly what the command line does.
#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "base/process.h"
#include "project/report.h"

namespace smidge::studio {

// It runs one at a time, and keeps the outcome of the last.
class TaskRunner {
 public:
  TaskRunner() = default;
  TaskRunner(const TaskRunner&) = delete;
  TaskRunner& operator=(const TaskRunner&) = delete;
  ~TaskRunner();

  // `kind` tells the pages whose it is. Fails if one is running.
  void start(const std::string& kind, Texts arguments);
  void cancel();
  Json status();

 private:
  struct Status {
    std::string kind;
    const char* state = "none";
    std::string stage = "Starting";
    std::string step;
    size_t done = 0;
    size_t total = 0;
    std::vector<std::pair<double, double>> losses;  // in training and validation, for each epoch so far
    std::string error;
    double started = 0;
    double ended = 0;
    bool is_cancelled = false;
  };

  void follow();
  void take_line(const std::string& line);

  std::mutex mutex_;
  Status status_;
  int number_ = 0;
  std::optional<TemporaryFolder> scratch_;  // a stopped command cannot clear its own
  std::optional<Process> process_;
  std::thread follower_;
};

}  // namespace smidge::studio
