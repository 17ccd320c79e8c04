// The formats that are, or are described by, JSON: Edge Impulse's recordings and labels, and SigMF.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "data/binary.h"
#include "data/label_files.h"

namespace smidge {
namespace {

using Json = nlohmann::json;

template <class Read>
auto read_json(const Path& path, const char* format, Read read) {
  try {
    return read(Json::parse(read_file(path, int64_t{1} << 28)));
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    fail("it is damaged, or not {}: {}", format, reason.substr(reason.find("] ") + 2, 200));
  }
}

size_t count_at(const Json& object, const char* key, size_t otherwise) {
  if (!object.contains(key)) return otherwise;
  const auto count = object.at(key).get<double>();
  if (!(count >= 0 && count < 1e15)) fail("its {} of {} is not a count", key, count);
  return static_cast<size_t>(count);
}

double checked_rate(double rate) {
  if (!(rate >= 0 && rate < 1e12)) fail("it states an impossible rate, {} Hz", rate);
  return rate;
}

class EdgeImpulseFile : public SampleSource {
 public:
  explicit EdgeImpulseFile(const Json& payload) {
    header.rate = checked_rate(1000 / payload.at("interval_ms").get<double>());
    for (const Json& sensor : payload.at("sensors")) header.channel_names.push_back(sensor.at("name"));
    const size_t channels = header.channel_names.size();
    if (channels == 0) fail("it lists no sensors");
    header.channels = static_cast<int>(channels);
    header.is_audio = channels == 1 && payload.at("sensors").at(0).value("units", "") == "wav";
    const double scale = header.is_audio ? 0x1p-15 : 1;
    for (const Json& row : payload.at("values")) {
      if (row.size() != channels) {
        fail("row {} has {} values for {} sensors; mend or remove the row", values_.size() / channels + 1, row.size(),
             channels);
      }
      // A lone number is a row of one.
      for (const Json& value : row) values_.push_back(value.is_null() ? NAN : value.get<double>() * scale);
    }
  }

  bool read(Recording& into) override {
    RowAppender().append(values_, into);
    return false;
  }

 private:
  std::vector<double> values_;
};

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
  SigmfRecording(const Path& path, const Json& meta) {
    const Json& global = meta.at("global");
    BinaryLayout layout = parse_datatype(global.at("core:datatype"));
    layout.columns = std::clamp<size_t>(count_at(global, "core:num_channels", 1), 1, kMostChannels + 1);
    const Path own = Path(path).replace_extension(".sigmf-data").filename();
    data_ = path.parent_path() / Path(global.value("core:dataset", own.string())).filename();
    const size_t size = InputFile(data_).size();
    const size_t end = size - std::min(size, count_at(global, "core:trailing_bytes", 0));
    const size_t row_bytes = layout.columns * layout.value_bytes();
    const size_t first = count_at(global, "core:offset", 0);
    const auto start_of = [&](const Json& entry) {
      return std::max(count_at(entry, "core:sample_start", 0), first) - first;
    };
    captures_.push_back(layout);
    size_t row = 0;
    for (const Json& capture : entries(meta, "captures")) {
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
    for (const Json& note : entries(meta, "annotations")) {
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
  static const Json& entries(const Json& meta, const char* key) {
    static const Json none = Json::array();
    return meta.contains(key) ? meta.at(key) : none;
  }

  Path data_;
  std::vector<BinaryLayout> captures_;
  std::unique_ptr<SampleSource> capture_;
  size_t current_ = 0;
  double row_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_edge_impulse(const Path& path, const ReadSettings& settings) {
  return read_json(path, "an Edge Impulse recording", [&](const Json& json) {
    return with_channels(std::make_unique<EdgeImpulseFile>(json.at("payload")), settings.channels);
  });
}

std::unique_ptr<SampleSource> open_sigmf(const Path& path, const ReadSettings& settings) {
  return read_json(path, "SigMF metadata", [&](const Json& json) {
    return with_channels(std::make_unique<SigmfRecording>(path, json), settings.channels);
  });
}

std::vector<LabelRow> read_edge_impulse_labels(const Path& path, Texts& notes) {
  std::vector<LabelRow> rows;
  size_t absent = 0;
  read_json(path, "an Edge Impulse list of labels", [&](const Json& json) {
    for (const Json& entry : json.at("files")) {
      LabelRow row{.file = (path.parent_path() / entry.at("path").get<std::string>()).lexically_normal(),
                   .side = parse_side(entry.value("category", "")).value_or(Side::kUnassigned),
                   .origin = path.string()};
      const Json& label = entry.at("label");
      if (std::error_code ignored; !std::filesystem::is_regular_file(row.file, ignored)) {
        ++absent;
      } else if (label.contains("labels")) {
        for (const Json& part : label.at("labels")) {
          row.label = part.at("label");
          row.start = count_at(part, "startIndex", 0);
          row.end = count_at(part, "endIndex", 0) + 1;
          row.in_rows = true;
          rows.push_back(row);
        }
      } else {
        row.label = label.value("label", "");
        rows.push_back(row);
      }
    }
  });
  if (rows.empty()) fail("none of the files that it lists is there; unpack the export beside it");
  if (absent > 0) notes.push_back(fmt::format("{} files that {} lists are not there", absent, path.string()));
  return rows;
}

}  // namespace smidge
