// The binary logs of ST's FP-SNS-DATALOG2 firmware: a folder with a .dat file for each sensor, and two JSON files.
#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "base/array.h"
#include "data/json_files.h"
#include "data/source.h"
#include "data/timestamps.h"

namespace smidge {
namespace {

// A file is a row of packets, each a 32-bit count of the bytes so far and then `packet_bytes` more. Those make frames,
// each of `frame_rows` samples and then the time at their end as a double.
struct DatalogLayout {
  Type type = Type::kInt16;
  size_t channels = 0;
  size_t packet_bytes = 0;
  size_t frame_rows = 0;  // 0 if there are no times
  double rate = 0;        // 0 if the times must tell
  double start = 0;       // of the first sample, in seconds

  struct Tag {
    std::string label;
    double start = 0;
    double end = 0;
  };
  std::vector<Tag> tags;
};

// A tag that is never switched off lasts to the end.
std::vector<DatalogLayout::Tag> datalog_tags(const JsonValue& acquisition) {
  const auto time_of = [](const JsonValue& text) {
    const std::optional<double> time = parse_timestamp(text.get<std::string>(), DateOrder::kUnknown);
    if (!time) fail("{} is not a time", text.dump());
    return *time;
  };
  std::vector<DatalogLayout::Tag> tags;
  std::map<std::string, size_t> open;
  for (const JsonValue& change : acquisition.value("tags", JsonValue::array())) {
    const std::string label = change.at("l");
    const double time = time_of(change.at("ta")) - time_of(acquisition.at("start_time"));
    if (change.at("e").get<bool>()) {
      if (open.emplace(label, tags.size()).second) tags.push_back({label, time, 1e9});
    } else if (const auto ended = open.extract(label)) {
      tags[ended.mapped()].end = time;
    }
  }
  return tags;
}

void read_datalog_sensor(const JsonValue& sensor, size_t link, DatalogLayout& layout) {
  const std::map<std::string, Type> types = {
      {"int8", Type::kInt8},   {"uint8", Type::kUint8},   {"int16", Type::kInt16},   {"uint16", Type::kUint16},
      {"int32", Type::kInt32}, {"uint32", Type::kUint32}, {"float", Type::kFloat32}, {"float32", Type::kFloat32}};
  std::string type = sensor.at("data_type");
  if (type.ends_with("_t")) type.resize(type.size() - 2);
  if (!types.contains(type)) fail("its data_type '{}' is not read; export it as CSV with ST's tools", type);
  layout.type = types.at(type);
  layout.channels = count_at(sensor, "dim", 1);
  layout.frame_rows = count_at(sensor, "samples_per_ts", 0);
  layout.rate = checked_rate(sensor.value("measodr", 0.0));
  layout.start = sensor.value("ioffset", 0.0);
  // Only on an SD card does a packet's size include its count.
  const size_t stated = count_at(sensor, std::array{"sd_dps", "usb_dps", "ble_dps", "serial_dps"}.at(link), 0);
  layout.packet_bytes = stated - (link == 0 ? sizeof(uint32_t) : 0);
  if (layout.packet_bytes - 1 >= 1 << 24 || layout.channels - 1 >= 256 || layout.frame_rows > 1 << 16)
    fail("its dim, samples_per_ts or size of packets is impossible; export it as CSV with ST's tools");
}

DatalogLayout datalog_layout_of(const Path& path) {
  const auto read_beside = [&](const char* name, const auto& read) {
    within(name, [&] { read_json(path.parent_path() / name, "of DATALOG2", read); });
  };
  DatalogLayout layout;
  size_t link = 0;
  read_beside("acquisition_info.json", [&](const JsonValue& acquisition) {
    link = count_at(acquisition, "interface", 0);
    if (link > 3) fail("its interface is not SD card, USB, Bluetooth or serial");
    layout.tags = datalog_tags(acquisition);
  });
  const std::string name = path.stem();
  read_beside("device_config.json", [&](const JsonValue& config) {
    for (const JsonValue& component : config.at("devices").at(0).at("components")) {
      if (component.contains(name) && count_at(component.at(name), "c_type", 0) == 0)
        read_datalog_sensor(component.at(name), link, layout);
    }
    if (layout.channels == 0) fail("it lists no sensor {}; exclude the file under [data]", name);
  });
  return layout;
}

// Gives the sensor's own counts, as firmware gets them.
class DatalogFile : public SampleSource {
 public:
  DatalogFile(const Path& path, const DatalogLayout& layout)
      : file_(path), layout_(layout), row_bytes_(layout.channels * size_of(layout.type)) {
    header = {.channels = static_cast<int>(layout.channels), .rate = layout.rate, .rate_tolerance = 0.02};
    // With the sensor's name, so that an accelerometer's file cannot pass for a gyroscope's.
    for (size_t i = 0; i < layout.channels; ++i) {
      header.channel_names.push_back(fmt::format(
          "{}_{}", path.stem().string(), layout.channels == 3 ? std::string(1, "xyz"[i]) : std::to_string(i + 1)));
    }
    expected_length = file_.size() / row_bytes_;
    if (header.rate == 0 && layout.frame_rows > 0) header.rate = rate_by_times();
    const auto row_at = [&](double time) {
      return static_cast<size_t>(std::clamp((time - layout.start) * header.rate, 0.0, 1e15));
    };
    for (const DatalogLayout::Tag& tag : layout.tags) {
      if (row_at(tag.start) < row_at(tag.end)) header.marks.push_back({row_at(tag.start), row_at(tag.end), tag.label});
    }
  }

  bool read(Recording& into) override {
    const bool more = gather(kBlockValues * size_of(layout_.type) + row_bytes_);
    std::span<const std::byte> rest = waiting_;
    for (;;) {
      if (layout_.frame_rows > 0 && rows_in_frame_ == layout_.frame_rows) {
        if (rest.size() < sizeof(double)) break;
        rest = rest.subspan(sizeof(double));
        rows_in_frame_ = 0;
      }
      const size_t rows =
          std::min(rest.size() / row_bytes_, layout_.frame_rows > 0 ? layout_.frame_rows - rows_in_frame_ : SIZE_MAX);
      if (rows == 0) break;
      appender_.append(to_doubles(layout_.type, to_bytes(rest.first(rows * row_bytes_))), into);
      rest = rest.subspan(rows * row_bytes_);
      rows_in_frame_ += rows;
    }
    waiting_.erase(waiting_.begin(), waiting_.end() - std::ssize(rest));
    return more;
  }

 private:
  // Unpacks packets until so many bytes are waiting. Returns false at the end of the file.
  bool gather(size_t wanted) {
    Bytes packet(sizeof(uint32_t) + layout_.packet_bytes);
    while (waiting_.size() < wanted) {
      const size_t size = file_.read(offset_, edit_as<char>(packet));
      if (size <= sizeof(uint32_t)) return false;
      uint32_t count = 0;
      std::memcpy(&count, packet.data(), sizeof count);
      if (offset_ > 0 && count - last_count_ != layout_.packet_bytes)
        fail("packets are missing or damaged at byte {}; cut the file there, or record it again", offset_);
      last_count_ = count;
      offset_ += size;
      waiting_.insert(waiting_.end(), packet.begin() + sizeof count, packet.begin() + static_cast<ptrdiff_t>(size));
    }
    return true;
  }

  // Microphones state no measured rate.
  double rate_by_times() {
    const size_t frame_bytes = layout_.frame_rows * row_bytes_ + sizeof(double);
    gather(std::max<size_t>(2 * frame_bytes, 1 << 20));
    const size_t frames = waiting_.size() / frame_bytes;
    if (frames < 2) return 0;
    const auto end_of = [&](size_t frame) {
      double time = 0;
      std::memcpy(&time, &waiting_[frame * frame_bytes - sizeof time], sizeof time);
      return time;
    };
    const double rate = static_cast<double>((frames - 1) * layout_.frame_rows) / (end_of(frames) - end_of(1));
    return rate > 0 && rate < 1e9 ? rate : 0;
  }

  InputFile file_;
  DatalogLayout layout_;
  size_t row_bytes_;
  size_t offset_ = 0;
  uint32_t last_count_ = 0;
  Bytes waiting_;
  size_t rows_in_frame_ = 0;
  RowAppender appender_;
};

}  // namespace

bool is_datalog(const Path& path) { return std::filesystem::exists(path.parent_path() / "device_config.json"); }

std::unique_ptr<SampleSource> open_datalog(const Path& path, const ReadSettings& settings) {
  return with_channels(std::make_unique<DatalogFile>(path, datalog_layout_of(path)), settings.channels);
}

}  // namespace smidge
