#include "base/files.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <set>

#include "base/confinement.h"
#include "base/error.h"
#include "base/interrupts.h"
#include "base/text.h"

namespace smidge {
namespace fs = std::filesystem;
namespace {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

constexpr std::string_view kDraftEnding = ".smidge-part";

Path staging_path(const Path& path) {
  return path.parent_path() / fmt::format(".{}.{}{}", path.filename().string(), getpid(), kDraftEnding);
}

Content whole(std::string_view text) {
  return [text](const Writer& write) { write(text); };
}

void write_through(const Path& to, const Content& content, const Path& shown_as, const char* mode = "wb",
                   bool must_reach_disk = false) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) fail("cannot write {}: {}", shown_as.string(), std::strerror(errno));
  };
  check_reachable(to);
  const File file(std::fopen(to.c_str(), mode), std::fclose);
  check(file != nullptr);
  content(
      [&](std::string_view piece) { check(std::fwrite(piece.data(), 1, piece.size(), file.get()) == piece.size()); });
  check(std::fflush(file.get()) == 0 && (!must_reach_disk || fsync(fileno(file.get())) == 0));
}

void make_folder(const Path& folder) {
  if (!folder.empty()) check_reachable(folder);
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) fail("cannot make the folder {}: {}", folder.string(), error.message());
}

// Those of a program that was killed. A young one may be another's, perhaps on another machine.
void remove_old_drafts(const Path& folder) {
  static std::mutex mutex;
  static std::set<Path> swept;
  const std::lock_guard lock(mutex);
  if (!swept.insert(folder).second) return;
  std::error_code ignored;
  const auto old = fs::file_time_type::clock::now() - std::chrono::hours(24);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    if (entry.path().native().ends_with(kDraftEnding) && entry.last_write_time(ignored) < old)
      fs::remove(entry, ignored);
  }
}

using Renamings = std::vector<std::pair<Path, Path>>;

// Returns an errno, or 0.
int rename_each(const Renamings& renamings) {
  for (const auto& [from, to] : renamings) {
    if (std::rename(from.c_str(), to.c_str()) != 0) return errno;
  }
  return 0;
}

// A header of one build must never be left beside the source of another. SIGKILL cannot be held back, so the renaming
// is done by a child in a session of its own, which outlives it.
int rename_come_what_may(const Renamings& renamings) {
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions): fork would copy a build's page tables
  if (child == 0) {
    setsid();
    _exit(rename_each(renamings));
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) return errno;
  return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}

void write_together(const std::map<Path, Content>& files) {
  const InterruptGuard guard;
  Renamings renamings;
  bool replaces_any = false;
  try {
    for (const auto& [path, content] : files) {
      make_folder(path.parent_path());
      if (fs::is_directory(path)) fail("cannot write {}: a folder has that name", path.string());
      remove_old_drafts(path.parent_path());
      // Otherwise a power cut could leave an empty file in place of the old one.
      const bool replaces = fs::exists(path);
      write_through(renamings.emplace_back(staging_path(path), path).first, content, path, "wb", replaces);
      replaces_any |= replaces;
    }
    if (const int error = replaces_any && files.size() > 1 ? rename_come_what_may(renamings) : rename_each(renamings))
      fail("cannot write in {}: {}", files.begin()->first.parent_path().string(), std::strerror(error));
  } catch (...) {
    std::error_code ignored;
    for (const auto& [draft, path] : renamings) fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace

std::string read_file(const Path& path, int64_t limit) {
  check_reachable(path);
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

InputFile::InputFile(const Path& path) {
  check_reachable(path);
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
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
  std::map<Path, Content> contents;
  for (const auto& [name, text] : files) contents[folder / name] = whole(text);
  write_together(contents);
}

void write_file(const Path& path, const Content& content) {
  // Renaming over a pipe, or a device such as /dev/null, would replace it.
  if (fs::is_other(path)) return write_through(path, content, path);
  write_together({{fs::is_symlink(path) ? fs::weakly_canonical(path) : path, content}});
}

void write_file(const Path& path, std::string_view content) { write_file(path, whole(content)); }

void append_to_file(const Path& path, std::string_view content) { write_through(path, whole(content), path, "ab"); }

Path claim_numbered_file(const Path& folder, std::string_view ending) {
  make_folder(folder);
  for (int number = 1;; ++number) {
    Path path = folder / fmt::format("{:03}{}", number, ending);
    if (const File file(std::fopen(path.c_str(), "wbx"), std::fclose); file) return path;
    if (errno != EEXIST) fail("cannot write {}: {}", path.string(), std::strerror(errno));
  }
}

Spool::Spool(size_t parts) : file_(nullptr, std::fclose), parts_(parts) {
  const TemporaryFolder folder;  // the file outlives its name, so nothing is left however the program ends
  file_.reset(std::fopen((folder.path() / "spool").c_str(), "w+b"));
  check(file_ != nullptr);
}

void Spool::append(std::string_view bytes, size_t part) {
  if (bytes.empty()) return;
  const std::lock_guard lock(appending_);
  check(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  std::vector<Extent>& extents = parts_[part];
  if (extents.empty() || extents.back().end != end_) extents.push_back({end_, end_});
  extents.back().end = end_ += bytes.size();
}

void Spool::copy_to(const Writer& write, size_t part) const {
  check(std::fflush(file_.get()) == 0);
  std::string piece;
  for (const Extent& extent : parts_[part]) {
    for (size_t at = extent.begin; at < extent.end; at += piece.size()) {
      piece.resize(std::min<size_t>(extent.end - at, 1 << 16));
      check(pread(fileno(file_.get()), piece.data(), piece.size(), static_cast<off_t>(at)) == std::ssize(piece));
      write(piece);
    }
  }
}

size_t Spool::size(size_t part) const {
  size_t bytes = 0;
  for (const Extent& extent : parts_[part]) bytes += extent.end - extent.begin;
  return bytes;
}

// Not an Error, which would be blamed on the input at hand.
void Spool::check(bool succeeded) {
  if (!succeeded)
    throw std::system_error(errno, std::generic_category(),
                            "cannot keep the results; set TMPDIR to a folder with room");
}

Path path_from(const Path& folder, const Path& path) { return fs::proximate(fs::absolute(path), fs::absolute(folder)); }

void check_writable(const Path& folder) {
  check_reachable(folder);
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
