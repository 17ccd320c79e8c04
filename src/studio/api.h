// What the pages can ask for. web/src/studio/answers.ts has the types of the answers.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "studio/workspace.h"

namespace smidge::studio {

constexpr int64_t kMostUploadBytes = int64_t{4} << 30;

struct Request {
  Json arguments;
  Content upload;  // the body, for a route that starts with PUT
  int64_t upload_bytes = 0;

  [[nodiscard]] std::string text(const char* key) const { return arguments.value(key, ""); }
  [[nodiscard]] double number(const char* key, double low, double high) const {
    const double value = arguments.at(key);
    if (!(value >= low && value <= high)) fail("{} must be from {} to {}", key, low, high);
    return value;
  }
};

struct Reply {
  std::string type;
  std::string body;
};

inline Reply reply(const Json& json) { return {"application/json", json_text(json)}; }

// By method and name, such as "GET recordings". Only POST and PUT change anything. They run on many threads at once.
using Routes = std::map<std::string, std::function<Reply(const Request&)>>;

// Each is in a file of its own. The workspace must outlive them.
Routes bench_routes(Workspace& workspace);
Routes data_routes(Workspace& workspace);
Routes fleet_routes(Workspace& workspace);
Routes project_routes(Workspace& workspace);

}  // namespace smidge::studio
