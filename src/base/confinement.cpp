#include "base/confinement.h"

#include <algorithm>

#include "base/error.h"

namespace smidge {
namespace {

std::vector<Path> reachable_places;

Path resolved(const Path& path) { return std::filesystem::weakly_canonical(std::filesystem::absolute(path)); }

}  // namespace

void confine_files_to(const std::vector<Path>& places) { reachable_places = places; }

bool lies_within(const Path& path, const Path& folder) {
  const Path relative = resolved(path).lexically_relative(resolved(folder));
  return !relative.empty() && *relative.begin() != "..";
}

void check_reachable(const Path& path) {
  const auto holds_it = [&](const Path& place) { return lies_within(path, place); };
  if (reachable_places.empty() || std::ranges::any_of(reachable_places, holds_it)) return;
  fail("{} leads outside the studio's folder, {}; move it in, or start the studio in a folder that holds both",
       path.string(), reachable_places[0].string());
}

}  // namespace smidge
