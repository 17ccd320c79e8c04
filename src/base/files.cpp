#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace smidge {
namespace fs = std::filesystem;
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Holds interrupts back while it lives, whichever thread they are sent to, and then delivers them.
class InterruptGuard {
 public:
  InterruptGuard() {
    for (size_t i = 0; i < kSignals.size(); ++i) {
      previous_[i] = std::signal(kSignals[i], [](int number) { pending = number; });
    }
  }
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard() {
    for (size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], previous_[i]);
    if (const int number = pending.exchange(0)) std::raise(number);
  }

 private:
  static constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};
  static inline std::atomic<int> pending = 0;
  std::array<void (*)(int), kSignals.size()> previous_{};
};

Path staging_path(const Path& path) {
  return path.parent_path() / fmt::format(".{}.{}.part", path.filename().string(), getpid());
}

void write_through(const Path& to, std::string_view content, const Path& shown_as) {
  const File file(std::fopen(to.c_str(), "wb"), std::fclose);
  const bool written = file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
                       std::fflush(file.get()) == 0;
  if (!written) fail("cannot write {}: {}", shown_as.string(), std::strerror(errno));
}

void stage(const Path& path, std::string_view content) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) fail("cannot make the folder {}: {}", path.parent_path().string(), error.message());
  if (fs::is_directory(path)) fail("cannot write {}: a folder has that name", path.string());
  write_through(staging_path(path), content, path);
}

}  // namespace

std::string read_file(const Path& path, int64_t limit) {
  std::error_code error;
  const auto size = static_cast<int64_t>(fs::file_size(path, error));
  if (error) fail("cannot read {}: {}", path.string(), error.message());
  if (size > limit) fail("{} holds {}, and the limit is {}", path.string(), format_bytes(size), format_bytes(limit));
  const File file(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string content(size, '\0');
  if (!file || std::fread(content.data(), 1, content.size(), file.get()) != content.size()) {
    fail("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  return content;
}

std::string ending_of(const Path& path) { return lower_case(path.extension().string()); }

InputFile::InputFile(const Path& path) : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("cannot read {}: {}", path.string(), std::strerror(errno));
}

InputFile::~InputFile() { close(descriptor_); }

size_t InputFile::size() const { return std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0); }

size_t InputFile::read(size_t offset, std::span<char> into) const {
  size_t done = 0;
  while (done < into.size()) {
    const ssize_t count = pread(descriptor_, &into[done], into.size() - done, static_cast<off_t>(offset + done));
    if (count < 0) fail("it cannot be read: {}", std::strerror(errno));
    if (count == 0) break;
    done += count;
  }
  return done;
}

std::string InputFile::first_bytes(size_t most) const {
  std::string bytes(std::min(most, size()), '\0');
  bytes.resize(read(0, bytes));
  return bytes;
}

void write_files(const Path& folder, const FileSet& files) {
  const InterruptGuard guard;
  try {
    for (const auto& [name, content] : files) stage(folder / name, content);
    for (const auto& [name, content] : files) fs::rename(staging_path(folder / name), folder / name);
  } catch (...) {
    std::error_code ignored;
    for (const auto& [name, content] : files) fs::remove(staging_path(folder / name), ignored);
    throw;
  }
}

void write_file(const Path& path, std::string_view content) {
  // Renaming over a pipe, or a device such as /dev/null, would replace it.
  if (fs::is_other(path)) return write_through(path, content, path);
  const Path target = fs::is_symlink(path) ? fs::weakly_canonical(path) : path;
  write_files(target.parent_path(), {{target.filename(), std::string(content)}});
}

void check_writable(const Path& folder) {
  Path existing = fs::absolute(folder);
  while (!fs::exists(existing)) existing = existing.parent_path();
  if (!fs::is_directory(existing)) fail("cannot write to {}: {} is a file", folder.string(), existing.string());
  if (access(existing.c_str(), W_OK) != 0) fail("cannot write to {}: {}", folder.string(), std::strerror(errno));
}

TemporaryFolder::TemporaryFolder() {
  std::string name = (fs::temp_directory_path() / "smidge-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) fail("cannot make the temporary folder {}: {}", name, std::strerror(errno));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace smidge
