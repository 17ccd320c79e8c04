#include "data/clips.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "data/sound.h"
#include "data/source.h"

namespace smidge {
namespace {

constexpr std::string_view kLedgerHeading = "smidge clips 1";
constexpr size_t kDigestLetters = 8;

// It is short enough to leave room for the times in a file's name, and is not hidden.
std::string usable_name(std::string name) {
  constexpr size_t kLongest = 160;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' ' || letter == '/' || letter == '\\'; }, '_');
  if (name.empty() || name.starts_with('.')) name.insert(0, "_");
  size_t length = std::min(name.size(), kLongest);
  while (length < name.size() && (name[length] & 0xc0) == 0x80) ++length;  // not within a letter
  return name.substr(0, length);
}

std::string source_name_of(const Path& recording) {
  constexpr size_t kPieces = 8;
  const InputFile file(recording);
  uint64_t digest = file.size();
  std::string piece(4096, '\0');
  for (size_t i = 0; i < kPieces; ++i)
    digest = XXH3_64bits_withSeed(piece.data(), file.read(i * file.size() / kPieces, piece), digest);
  return fmt::format("{}_{:0{}x}", usable_name(recording.stem()), digest >> 32, kDigestLetters);
}

// For each source of clips among the files, the file that it stands for.
std::map<std::string, Path> originals_among(const std::set<Path>& files) {
  std::set<std::string> stems;
  for (const Path& file : files) {
    if (const std::optional<ClipName> clip = parse_clip_name(file))
      stems.insert(clip->source.substr(0, clip->source.size() - kDigestLetters - 1));
  }
  std::map<std::string, Path> originals;
  for (const Path& file : files) {
    if (stems.contains(usable_name(file.stem())) && sound_header_of(file)) originals[source_name_of(file)] = file;
  }
  return originals;
}

}  // namespace

std::optional<ClipName> parse_clip_name(const Path& path) {
  const std::string name = path.filename();
  const size_t at = name.rfind('@');
  const size_t dash = name.find('-', at);
  const size_t unit = name.find('s', dash);
  if (unit == std::string::npos || at <= kDigestLetters || name[at - kDigestLetters - 1] != '_') return std::nullopt;
  const std::optional<double> start = parse_number(name.substr(at + 1, dash - at - 1));
  const std::optional<double> end = parse_number(name.substr(dash + 1, unit - dash - 1));
  if (!start || !end || !(*start < *end && *end < 1e9)) return std::nullopt;
  return ClipName{name.substr(0, at), *start, *end};
}

void keep_original_sounds(std::vector<Path>& files) {
  const std::map<std::string, Path> originals = originals_among({files.begin(), files.end()});
  std::erase_if(files, [&](const Path& file) {
    const std::optional<ClipName> clip = parse_clip_name(file);
    return !has_audio_ending(file) || (clip && originals.contains(clip->source));
  });
}

void group_clips(std::vector<LabelRow>& rows) {
  if (std::ranges::none_of(rows, [](const LabelRow& row) { return parse_clip_name(row.file).has_value(); })) return;
  std::set<Path> files;
  std::map<Path, std::string> group_of_file;
  for (const LabelRow& row : rows) {
    files.insert(row.file);
    if (!row.group.empty()) group_of_file[row.file] = row.group;
  }
  std::map<std::string, std::string> group_of_source;
  for (const auto& [source, file] : originals_among(files))
    group_of_source[source] = group_of_file.try_emplace(file, source).first->second;
  for (LabelRow& row : rows) {
    if (!row.group.empty()) continue;
    if (group_of_file.contains(row.file)) {
      row.group = group_of_file[row.file];
    } else if (const std::optional<ClipName> clip = parse_clip_name(row.file)) {
      row.group = group_of_source.try_emplace(clip->source, clip->source).first->second;
    }
  }
}

// The ledger knows of clips that were deleted or renamed, and the names know of those that came from elsewhere.
ClipFolder::ClipFolder(Path folder) : folder_(std::move(folder)), ledger_(folder_ / ".clips") {
  check_writable(folder_);
  if (!std::filesystem::exists(folder_)) return;
  for (const Path& file : list_files(folder_, {}).recordings) remember(file);
  if (!std::filesystem::exists(ledger_)) return;
  const Texts lines = split(read_file(ledger_), "\n");
  if (lines.empty() || lines[0] != kLedgerHeading) {
    fail("{} is not a list of clips that this version can read; choose another folder for the clips", ledger_.string());
  }
  for (const std::string& line : lines) remember(line);
}

void ClipFolder::remember(const Path& name) {
  std::optional<ClipName> clip = parse_clip_name(name);
  if (!clip) return;
  std::map<double, double>& stretches = earlier_[clip->source];
  for (auto next = stretches.upper_bound(clip->end); next != stretches.begin() && (--next)->second >= clip->start;) {
    clip->start = std::min(clip->start, next->first);
    clip->end = std::max(clip->end, next->second);
    next = stretches.erase(next);
  }
  stretches[clip->start] = clip->end;
}

// A new model finds the same call at slightly other times, and may give it another class.
bool ClipFolder::was_saved(const ClipName& clip) const {
  const auto found = earlier_.find(clip.source);
  if (found == earlier_.end()) return false;
  const std::map<double, double>& stretches = found->second;
  for (auto next = stretches.lower_bound(clip.end); next != stretches.begin() && (--next)->second > clip.start;) {
    const double overlap = std::min(clip.end, next->second) - std::max(clip.start, next->first);
    if (2 * overlap >= std::min(clip.end - clip.start, next->second - next->first)) return true;
  }
  return false;
}

std::optional<Path> ClipFolder::save(const Path& recording, double start, double end, const std::string& label) {
  if (recording != recording_) source_ = source_name_of(recording_ = recording);
  const ClipName clip{source_, std::round(start * 1e3) / 1e3, std::round(end * 1e3) / 1e3};
  const std::string name = fmt::format("{}@{:.3f}-{:.3f}s.wav", clip.source, clip.start, clip.end);
  Path path = folder_ / usable_name(label) / name;
  if (was_saved(clip) || std::filesystem::exists(std::filesystem::symlink_status(path))) return std::nullopt;
  const std::string origin = fmt::format("From {:.3f} s of {}", clip.start, recording.string());
  write_file(path, within(recording.string(), [&] { return wav_excerpt(recording, clip.start, clip.end, origin); }));
  if (!std::filesystem::exists(ledger_)) write_file(ledger_, fmt::format("{}\n", kLedgerHeading));
  append_to_file(ledger_, name + "\n");
  return path;
}

}  // namespace smidge
