// Matching what users write against the names of channels, classes and files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"
#include "data/read_settings.h"

namespace smidge {

// Equal for two spellings of one class or group: "Café" and "café" in any Unicode form, or "2", "02" and "2.0".
std::string label_key(std::string_view label);

// "Ax (g)" and "Ax [g]" become "ax".
std::string bare_name(std::string_view name);

// Whether they differ only in that one has no unit, or in how the unit's symbols were encoded.
bool same_channel(std::string_view a, std::string_view b);

// Positions among `names`, in the order of `wanted`. Each of those is a name, a name without its unit, a wildcard, a
// number from 1 or a range such as "3-8". `setting` is named if one matches nothing.
std::vector<size_t> pick_by_name(const Texts& names, const Texts& wanted, std::string_view setting);

// Whether a wildcard matches the path, or any run of its parts: "old" matches "walk/old/1.csv".
bool matches_any(const Path& relative, const Texts& wildcards);

// Matches the end of a path against a pattern such as "{label}_{group}.mat", in which * is any text and the ending may
// be left out. A field takes as much as it can, but never a slash, and no dot if a dot follows it.
using NameFields = std::map<std::string, std::string>;
std::optional<NameFields> match_name(const Path& path, std::string_view pattern);

// Fails unless its braces are in pairs.
void check_name_pattern(std::string_view pattern);

}  // namespace smidge
