#include "data/archive.h"

#include <zip.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "base/confinement.h"
#include "base/error.h"
#include "base/text.h"
#include "data/labels.h"

namespace smidge {
namespace fs = std::filesystem;
namespace {

void unpack_entry(zip_t* archive, const zip_stat_t& entry, const Path& folder) {
  const Path name = Path(entry.name).lexically_normal();
  if (!name.has_filename()) return;
  if (name.is_absolute() || *name.begin() == "..") fail("it holds {}, which lies outside it", name.string());
  if (fs::exists(folder / name))
    fail("{} is there twice; unpack the zip files into folders of their own", name.string());
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!file) fail("{} cannot be unpacked: {}", name.string(), zip_strerror(archive));
  write_file(folder / name, [&](const Writer& write) {
    std::string piece(std::min<size_t>(entry.size + 1, 1 << 16), '\0');
    // The last read, which gives nothing, checks the checksum.
    for (size_t done = 0; const zip_int64_t count = zip_fread(file.get(), piece.data(), piece.size());) {
      if (count < 0 || (done += count) > entry.size) fail("{} is damaged; download it again", name.string());
      write(std::string_view(piece).substr(0, count));
    }
  });
}

}  // namespace

std::vector<Path> archives_at(const Path& path, const ReadSettings& settings) {
  std::vector<Path> archives = {path};
  if (fs::is_directory(path)) archives.assign(fs::directory_iterator(path), {});
  std::erase_if(archives, [](const Path& one) { return ending_of(one) != ".zip" || !fs::is_regular_file(one); });
  if (!archives.empty() && fs::is_directory(path) && !list_files(path, settings).recordings.empty()) archives.clear();
  return archives;
}

void unpack(const Path& archive, const Path& folder) {
  constexpr uint64_t kMostBytes = uint64_t{8} << 30;
  check_reachable(archive);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> zip(zip_open(archive.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!zip) fail("it is damaged, cut short or no zip file");
  std::vector<zip_stat_t> entries(zip_get_num_entries(zip.get(), 0));
  uint64_t bytes = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (zip_stat_index(zip.get(), i, 0, &entries[i]) != 0) fail("it is damaged: {}", zip_strerror(zip.get()));
    bytes += std::min(entries[i].size, kMostBytes + 1);
  }
  if (bytes > kMostBytes) fail("it holds more than {}; unpack it yourself", format_bytes(kMostBytes));
  for (const zip_stat_t& entry : entries) unpack_entry(zip.get(), entry, folder);
}

std::string zip_of(const FileSet& files) {
  const TemporaryFolder folder;
  const Path path = folder.path() / "files.zip";
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip(zip_open(path.c_str(), ZIP_CREATE, nullptr), zip_discard);
  const auto check = [](bool succeeded) {
    if (!succeeded) fail("cannot make a zip file; set TMPDIR to a folder with room");
  };
  check(zip != nullptr);
  for (const auto& [name, content] : files)
    check(zip_file_add(zip.get(), name.c_str(), zip_source_buffer(zip.get(), content.data(), content.size(), 0), 0) >=
          0);
  check(zip_close(zip.get()) == 0);
  std::ignore = zip.release();
  return read_file(path);
}

}  // namespace smidge
