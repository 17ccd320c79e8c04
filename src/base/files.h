// Reading whole files, and writing them so that a failure never leaves half of one.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace smidge {

using Path = std::filesystem::path;

// Refuses a file larger than `limit` bytes before reading any of it.
std::string read_file(const Path& path, int64_t limit = int64_t{1} << 31);

// Such as ".csv", in lower case.
std::string ending_of(const Path& path);

// How a file in `folder` would name `path`.
Path path_from(const Path& folder, const Path& path);

// A file that is read in parts. Errors leave it to the caller to name it, unless it cannot be opened.
class InputFile {
 public:
  explicit InputFile(const Path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] size_t size() const;
  // Returns how many bytes there were, which is fewer only at the end of the file.
  [[nodiscard]] size_t read(size_t offset, std::span<char> into) const;
  [[nodiscard]] std::string first_bytes(size_t most) const;

 private:
  int descriptor_ = -1;
};

// Contents by path, relative to some folder.
using FileSet = std::map<Path, std::string>;

// Writes every file under a temporary name, and renames them only once all are on disk, which not even SIGKILL cuts
// short. Other files in the folder stay as they are.
void write_files(const Path& folder, const FileSet& files);
void write_file(const Path& path, std::string_view content);

// The same for content that comes in pieces.
using Writer = std::function<void(std::string_view)>;
using Content = std::function<void(const Writer&)>;
void write_file(const Path& path, const Content& content);

// For a log that must outlive the program: the first free name such as 001.csv, and adding to its end.
Path claim_numbered_file(const Path& folder, std::string_view ending);
void append_to_file(const Path& path, std::string_view content);

// Output that waits on disk, since it may be larger than memory. Threads may add to its parts at the same time.
class Spool {
 public:
  explicit Spool(size_t parts = 1);

  void append(std::string_view bytes, size_t part = 0);
  void copy_to(const Writer& write, size_t part = 0) const;
  [[nodiscard]] size_t size(size_t part = 0) const;

 private:
  struct Extent {
    size_t begin;
    size_t end;
  };

  static void check(bool succeeded);

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::vector<std::vector<Extent>> parts_;
  size_t end_ = 0;
  std::mutex appending_;
};

// Fails now if `write_files` could not write to this folder later.
void check_writable(const Path& folder);

// A new private folder that goes when this object does.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace smidge
