#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/process.h"

namespace smidge {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

// The message of the Error that `work` throws, or "no error".
std::string error_of(const std::function<void()>& work);

// A test with a scratch folder of its own.
class InFolder : public testing::Test {
 protected:
  [[nodiscard]] Path at(const Path& name) const { return folder_.path() / name; }
  Path put(const Path& name, const std::string& content) const;  // NOLINT(modernize-use-nodiscard)

 private:
  TemporaryFolder folder_;
};

// The real program, with these arguments.
std::vector<std::string> smidge_command(std::vector<std::string> arguments);

// A board's end of a serial line, whose other end is ptsname().
int open_pseudo_terminal(int flags = 0);

// Runs the real program. The output holds both streams.
Process::Result smidge(std::vector<std::string> arguments);

// Fails the test, with the program's output, unless it succeeds.
std::string succeed(const std::vector<std::string>& command);

// The material that is kept beside the repository, not in it.
Path shared(const Path& name);

#define SKIP_WITHOUT_SHARED() \
  if (!std::filesystem::exists(shared(""))) GTEST_SKIP() << "there is no ../shared folder"

}  // namespace smidge
