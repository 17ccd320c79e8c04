#include "data/forwarder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "data/table.h"

namespace smidge {
namespace {

constexpr size_t kLongestLine = 1 << 14;
constexpr size_t kLinesToAgree = 4;  // a banner may hold a line or two of numbers
constexpr std::string_view kLost = "NA";

bool is_sample(const std::string& text) { return std::abs(parse_number(text).value_or(NAN)) < 1e38; }

}  // namespace

ForwarderRecorder::ForwarderRecorder(Path folder, Texts channels, double rate, size_t most_samples)
    : folder_(std::move(folder)), channels_(std::move(channels)), given_rate_(rate), most_samples_(most_samples) {}

double ForwarderRecorder::rate() const {
  if (given_rate_ > 0) return given_rate_;
  // USB delivers lines in bunches, so a short count says little.
  if (steady_seconds_ < 0.5) return 0;
  return parse_number(fmt::format("{:.3g}", static_cast<double>(steady_steps_) / steady_seconds_)).value_or(0);
}

bool ForwarderRecorder::is_pause(double seconds) const {
  if (given_rate_ == 0 && steady_steps_ == 0) return false;
  const double period = given_rate_ > 0 ? 1 / given_rate_ : steady_seconds_ / static_cast<double>(steady_steps_);
  return seconds > std::max(0.25, 3 * period);
}

void ForwarderRecorder::receive(std::string_view bytes, double time) {
  if (bytes.empty()) return;
  // A line that stops and goes on may be the start of one sample and the end of another.
  is_spoilt_ |= !text_.empty() && is_pause(time - last_bytes_time_);
  last_bytes_time_ = time;
  for (const char letter : bytes) {
    if (letter == '\n' || letter == '\r') {
      end_line(time);
    } else if (text_.size() < kLongestLine) {
      text_ += letter;
    } else {
      is_spoilt_ = true;
    }
  }
  if (unsaved_.empty()) return;
  if (file_.empty()) file_ = claim_numbered_file(folder_, ".csv");
  append_to_file(file_, std::exchange(unsaved_, ""));
}

void ForwarderRecorder::end_line(double time) {
  Line line{split(text_, ",\t "), time};
  const bool is_spoilt = std::exchange(is_spoilt_, false);
  if (!line.values.empty()) last_text_ = text_;
  text_.clear();
  if (line.values.empty() || samples_ == most_samples_) return;
  ++lines_;
  if (is_spoilt || !std::ranges::all_of(line.values, is_sample)) line.values.clear();
  if (samples_ > 0) return add(line);

  if (!candidates_.empty() && candidates_[0].values.size() != line.values.size()) candidates_.clear();
  if (!line.values.empty()) candidates_.push_back(std::move(line));
  if (candidates_.size() < std::min(kLinesToAgree, most_samples_)) return;
  const size_t count = candidates_[0].values.size();
  if (!channels_.empty() && channels_.size() != count) {
    fail("the board sends {} values a line, and --channels names {}", count, channels_.size());
  }
  while (channels_.size() < count) channels_.push_back(fmt::format("ch{}", channels_.size() + 1));
  std::ranges::transform(channels_, channels_.begin(), csv_text);
  unsaved_ = fmt::format("{}\n", fmt::join(channels_, ","));
  for (const Line& agreed : candidates_) add(agreed);
}

void ForwarderRecorder::add(const Line& line) {
  if (line.values.size() != channels_.size()) {
    after_gap_ = true;
    return;
  }
  const double step = line.time - std::exchange(last_time_, line.time);
  if (samples_ > 0 && (std::exchange(after_gap_, false) || is_pause(step))) {
    gap_lengths_.push_back(step);
    unsaved_ += fmt::format("{}\n", fmt::join(std::vector(channels_.size(), kLost), ","));
  } else if (samples_ > 0) {
    steady_seconds_ += step;
    ++steady_steps_;
  }
  unsaved_ += fmt::format("{}\n", fmt::join(line.values, ","));
  ++samples_;
}

void ForwarderRecorder::finish() {
  if (samples_ == 0 && last_text_.empty() && text_.empty())
    fail("nothing came; check the port, and that the board is printing");
  if (samples_ == 0) {
    std::string shown = (last_text_.empty() ? text_ : last_text_).substr(0, 60);
    std::ranges::replace_if(
        shown, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
    fail("no lines of numbers came, only such as '{}'; check --baud, and print only numbers and commas", shown);
  }
  if (rate() == 0) return;
  // Times of arrival jitter, so the samples are given even ones, which jump only at the gaps.
  write_file(file_, [&, rate = rate()](const Writer& write) {
    Table table(file_);
    table.next();
    write(fmt::format("time (s),{}\n", fmt::join(channels_, ",")));
    double periods = 0;
    for (auto gap = gap_lengths_.begin(); table.next();) {
      if (table.fields()[0] == kLost && gap != gap_lengths_.end()) {
        periods += std::max(std::round(*gap++ * rate) - 1, 2.0);  // more than any jitter of a clock
      } else {
        write(fmt::format("{:.12g},{}\n", periods++ / rate, fmt::join(table.fields(), ",")));
      }
    }
  });
}

}  // namespace smidge
