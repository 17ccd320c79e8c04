// The datasets of a search, one for each choice of data settings, all divided in the same way.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "search/grid.h"

namespace smidge::search {

// Part of a recording, in shares of its length so that it means the same at any rate.
struct Span {
  double begin = 0;
  double end = 0;
  Side side = Side::kUnassigned;
};

// A split, in terms that do not depend on the channels, the rate or the window.
struct Sides {
  std::string method;
  std::map<std::string, std::vector<Span>> recordings;  // by their paths within the data
  std::map<std::string, Side> groups;                   // unassigned for a group that lies on several sides
  Texts notes;
};

struct Variant {
  DataSettings settings;  // as `obtain_dataset` left them
  Dataset dataset;
  int window = 0;
  Split split;
  bool has_own_split = false;  // the common one did not cover its recordings
  std::string fingerprint;     // of all that training can see
};

std::string digest(std::string_view text);

// The same for all candidates that share a dataset.
std::string data_key(const Settings& settings);

// Safe to share among threads. It keeps as many datasets as a modest amount of memory holds.
class Variants {
 public:
  explicit Variants(Sides sides) : sides_(std::move(sides)) {}

  // Splits as the candidate with the longest window would be, since that split suits shorter ones too.
  explicit Variants(const std::vector<Choice>& candidates);

  [[nodiscard]] const Sides& sides() const { return sides_; }
  std::shared_ptr<const Variant> get(const Settings& settings);

 private:
  std::shared_ptr<Variant> load(const Settings& settings);

  Sides sides_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Variant>> loaded_;
  size_t loaded_bytes_ = 0;
};

}  // namespace smidge::search
