// Radio captures in the Signal Metadata Format.
#include <algorithm>

#include "data/binary.h"
#include "data/json_files.h"

namespace smidge {
namespace {

// Such as "cf32_le": complex or real, the type, and for more than a byte their order.
BinaryLayout parse_datatype(const std::string& datatype) {
  for (int code = 0; code <= static_cast<int>(Type::kFloat64); ++code) {
    const auto type = static_cast<Type>(code);
    const std::string name = fmt::format("{}{}", name_of(type)[0], 8 * size_of(type));
    for (const char* order : {"", "_le", "_be"}) {
      if (datatype != "c" + name + order && datatype != "r" + name + order) continue;
      return {.type = type, .is_complex = datatype[0] == 'c', .big_endian = datatype.ends_with("_be")};
    }
  }
  fail("its datatype '{}' is not one of SigMF's, such as cf32_le or ci16_le", datatype.substr(0, 40));
}

// Each capture may follow a pause or a retuning, so it starts after a gap.
class SigmfRecording : public SampleSource {
 public:
  SigmfRecording(const Path& path, const JsonValue& meta) {
    const JsonValue& global = meta.at("global");
    BinaryLayout layout = parse_datatype(global.at("core:datatype"));
    layout.columns = std::clamp<size_t>(count_at(global, "core:num_channels", 1), 1, kMostChannels + 1);
    const Path own = Path(path).replace_extension(".sigmf-data").filename();
    data_ = path.parent_path() / Path(global.value("core:dataset", own.string())).filename();
    const size_t size = InputFile(data_).size();
    const size_t end = size - std::min(size, count_at(global, "core:trailing_bytes", 0));
    const size_t row_bytes = layout.columns * layout.value_bytes();
    const size_t first = count_at(global, "core:offset", 0);
    const auto start_of = [&](const JsonValue& entry) {
      return std::max(count_at(entry, "core:sample_start", 0), first) - first;
    };
    captures_.push_back(layout);
    size_t row = 0;
    for (const JsonValue& capture : entries(meta, "captures")) {
      const size_t rows = start_of(capture) - row;
      if (start_of(capture) < row || rows > end / row_bytes)
        fail("its captures are out of order, or its data is cut short");
      captures_.back().rows = rows;
      if (rows == 0) captures_.pop_back();
      layout.offset += rows * row_bytes + count_at(capture, "core:header_bytes", 0);
      if (layout.offset > end) fail("{} is cut short", data_.string());
      captures_.push_back(layout);
      row += rows;
    }
    if ((end - layout.offset) % row_bytes != 0) fail("{} ends within a sample; check core:datatype", data_.string());
    captures_.back().rows = (end - layout.offset) / row_bytes;
    expected_length = row + captures_.back().rows;
    header = open_binary(data_, layout)->header;
    header.rate = checked_rate(global.value("core:sample_rate", 0.0));
    for (const JsonValue& note : entries(meta, "annotations")) {
      if (!note.contains("core:label")) continue;
      const size_t count = count_at(note, "core:sample_count", expected_length);
      header.marks.push_back({start_of(note), start_of(note) + count, note.at("core:label")});
    }
  }

  bool read(Recording& into) override {
    if (!capture_) capture_ = open_binary(data_, captures_[current_]);
    const size_t known_gaps = into.gaps.size();
    const bool more = capture_->read(into);
    for (size_t i = known_gaps; i < into.gaps.size(); ++i) into.gaps[i].time = into.gaps[i].row += row_;
    if (more) return true;
    capture_.reset();
    row_ += static_cast<double>(captures_[current_].rows);
    if (++current_ == captures_.size()) return false;
    into.gaps.push_back({into.length(), row_, row_});
    return true;
  }

 private:
  static const JsonValue& entries(const JsonValue& meta, const char* key) {
    static const JsonValue none = JsonValue::array();
    return meta.contains(key) ? meta.at(key) : none;
  }

  Path data_;
  std::vector<BinaryLayout> captures_;
  std::unique_ptr<SampleSource> capture_;
  size_t current_ = 0;
  double row_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_sigmf(const Path& path, const ReadSettings& settings) {
  return read_json(path, "SigMF metadata", [&](const JsonValue& json) {
    return with_channels(std::make_unique<SigmfRecording>(path, json), settings.channels);
  });
}

}  // namespace smidge
