// For the formats that are, or are described by, JSON. Errors leave it to the caller to name the file.
#pragma once

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"

namespace smidge {

using JsonValue = nlohmann::json;

// Returns what `read` makes of the content. A missing key or a wrong type fails with the name of the format.
template <class Read>
auto read_json(const Path& path, const char* format, Read read) {
  try {
    return read(JsonValue::parse(read_file(path, int64_t{1} << 28)));
  } catch (const JsonValue::exception& error) {
    const std::string_view reason = error.what();
    fail("it is damaged, or not {}: {}", format, reason.substr(reason.find("] ") + 2, 200));
  }
}

inline size_t count_at(const JsonValue& object, const char* key, size_t otherwise) {
  if (!object.contains(key)) return otherwise;
  const auto count = object.at(key).get<double>();
  if (!(count >= 0 && count < 1e15)) fail("its {} of {} is not a count", key, count);
  return static_cast<size_t>(count);
}

inline double checked_rate(double rate) {
  if (!(rate >= 0 && rate < 1e12)) fail("it states an impossible rate, {} Hz", rate);
  return rate;
}

}  // namespace smidge
