// Edge Impulse's recordings, and the list of labels in its exports.
#include <cmath>

#include "data/json_files.h"
#include "data/label_files.h"
#include "data/source.h"

namespace smidge {
namespace {

class EdgeImpulseFile : public SampleSource {
 public:
  explicit EdgeImpulseFile(const JsonValue& payload) {
    header.rate = checked_rate(1000 / payload.at("interval_ms").get<double>());
    for (const JsonValue& sensor : payload.at("sensors")) header.channel_names.push_back(sensor.at("name"));
    const size_t channels = header.channel_names.size();
    if (channels == 0) fail("it lists no sensors");
    header.channels = static_cast<int>(channels);
    header.is_audio = channels == 1 && payload.at("sensors").at(0).value("units", "") == "wav";
    const double scale = header.is_audio ? 0x1p-15 : 1;
    for (const JsonValue& row : payload.at("values")) {
      if (row.size() != channels) {
        fail("row {} has {} values for {} sensors; mend or remove the row", values_.size() / channels + 1, row.size(),
             channels);
      }
      // A lone number is a row of one.
      for (const JsonValue& value : row) values_.push_back(value.is_null() ? NAN : value.get<double>() * scale);
    }
  }

  bool read(Recording& into) override {
    RowAppender().append(values_, into);
    return false;
  }

 private:
  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<SampleSource> open_edge_impulse(const Path& path, const ReadSettings& settings) {
  return read_json(path, "an Edge Impulse recording", [&](const JsonValue& json) {
    return with_channels(std::make_unique<EdgeImpulseFile>(json.at("payload")), settings.channels);
  });
}

std::vector<LabelRow> read_edge_impulse_labels(const Path& path, Texts& notes) {
  std::vector<LabelRow> rows;
  size_t absent = 0;
  read_json(path, "an Edge Impulse list of labels", [&](const JsonValue& json) {
    for (const JsonValue& entry : json.at("files")) {
      LabelRow row{.file = (path.parent_path() / entry.at("path").get<std::string>()).lexically_normal(),
                   .side = parse_side(entry.value("category", "")).value_or(Side::kUnassigned),
                   .origin = path.string()};
      const JsonValue& label = entry.at("label");
      if (std::error_code ignored; !std::filesystem::is_regular_file(row.file, ignored)) {
        ++absent;
      } else if (label.contains("labels")) {
        for (const JsonValue& part : label.at("labels")) {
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
