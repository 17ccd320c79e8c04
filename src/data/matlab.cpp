#include <matio.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <utility>

#include "base/array.h"
#include "base/error.h"
#include "base/text.h"
#include "data/names.h"
#include "data/source.h"

namespace smidge {
namespace {

// matio has one log for the whole program, and the HDF5 library under it may not be built for threads.
std::mutex matio_mutex;
std::string matio_complaint;

void check_matio(bool succeeded) {
  const std::string complaint = std::exchange(matio_complaint, "");
  if (!succeeded || !complaint.empty()) {
    fail("it is damaged, cut short or no MATLAB file{}{}", complaint.empty() ? "" : ": ", complaint);
  }
}

std::optional<Type> type_of(matio_classes kind) {
  const std::map<matio_classes, Type> types = {{MAT_C_DOUBLE, Type::kFloat64}, {MAT_C_SINGLE, Type::kFloat32},
                                               {MAT_C_INT8, Type::kInt8},      {MAT_C_UINT8, Type::kUint8},
                                               {MAT_C_INT16, Type::kInt16},    {MAT_C_UINT16, Type::kUint16},
                                               {MAT_C_INT32, Type::kInt32},    {MAT_C_UINT32, Type::kUint32},
                                               {MAT_C_INT64, Type::kInt64},    {MAT_C_UINT64, Type::kUint64}};
  return types.contains(kind) ? std::optional(types.at(kind)) : std::nullopt;
}

// A vector or matrix of numbers. Time runs along its longer side.
struct Variable {
  matvar_t* info;
  std::string name;
  Type type;

  [[nodiscard]] int time_axis() const { return info->dims[0] >= info->dims[1] ? 0 : 1; }
  [[nodiscard]] size_t length() const { return info->dims[time_axis()]; }
  [[nodiscard]] size_t width() const { return info->dims[1 - time_axis()]; }
  [[nodiscard]] size_t parts() const { return info->isComplex != 0 ? 2 : 1; }
};

struct OpenFile {
  mat_t* file = nullptr;
  std::vector<matvar_t*> infos;

  OpenFile() = default;
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    const std::lock_guard lock(matio_mutex);
    std::ranges::for_each(infos, Mat_VarFree);
    if (file != nullptr) Mat_Close(file);
    matio_complaint.clear();  // or the next file would be blamed
  }
};

class MatlabFile : public SampleSource {
 public:
  MatlabFile(const Path& path, const Texts& wanted) {
    const std::lock_guard lock(matio_mutex);
    Mat_LogInitFunc("smidge", [](int level, char* message) {
      if (level <= MATIO_LOG_LEVEL_WARNING) matio_complaint = message;
    });
    open_.file = Mat_Open(path.c_str(), MAT_ACC_RDONLY);
    check_matio(open_.file != nullptr);
    while (matvar_t* info = Mat_VarReadNextInfo(open_.file)) open_.infos.push_back(info);
    check_matio(!open_.infos.empty());
    for (matvar_t* info : open_.infos) consider(info, info->name != nullptr ? info->name : "", 0);
    if (variables_.empty()) fail("it holds no vector or matrix of numbers");
    wanted.empty() ? keep_longest() : keep(wanted);
    expected_length = variables_[0].length();
    for (const Variable& variable : variables_) add_channels(variable, std::filesystem::file_size(path));
    if (wanted.empty() && variables_.size() == 1) header.channel_names.clear();
  }

  bool read(Recording& into) override {
    const std::lock_guard lock(matio_mutex);
    // matio inflates a compressed variable from its start for each slice, so those are read in one.
    const bool at_once =
        Mat_GetVersion(open_.file) == MAT_FT_MAT5 && variables_[0].info->compression != MAT_COMPRESSION_NONE;
    const size_t rows =
        std::min(expected_length - done_, at_once ? expected_length : kBlockValues / header.channels + 1);
    std::vector<double> values(rows * header.channels);
    size_t channel = 0;
    for (const Variable& variable : variables_) {
      const std::array<std::vector<double>, 2> parts = slice(variable, done_, rows);
      for (size_t column = 0; column < variable.width(); ++column) {
        for (size_t part = 0; part < variable.parts(); ++part, ++channel) {
          for (size_t row = 0; row < rows; ++row) {
            values[row * header.channels + channel] =
                parts[part][variable.time_axis() == 0 ? column * rows + row : row * variable.width() + column];
          }
        }
      }
    }
    appender_.append(values, into);
    done_ += rows;
    return done_ < expected_length;
  }

 private:
  // The real and imaginary parts of some rows, in MATLAB's order.
  [[nodiscard]] std::array<std::vector<double>, 2> slice(const Variable& variable, size_t first, size_t rows) const {
    std::array<int, 2> start = {0, 0};
    std::array<int, 2> stride = {1, 1};
    std::array<int, 2> edge = {static_cast<int>(variable.width()), static_cast<int>(variable.width())};
    start[variable.time_axis()] = static_cast<int>(first);
    edge[variable.time_axis()] = static_cast<int>(rows);
    Bytes real(rows * variable.width() * size_of(variable.type));
    Bytes imaginary(variable.parts() == 2 ? real.size() : 0);
    mat_complex_split_t both{real.data(), imaginary.data()};
    void* place = variable.parts() == 2 ? static_cast<void*>(&both) : real.data();
    check_matio(Mat_VarReadData(open_.file, variable.info, place, start.data(), stride.data(), edge.data()) == 0);
    return {to_doubles(variable.type, real), to_doubles(variable.type, imaginary)};
  }

  void consider(matvar_t* info, const std::string& name, int depth) {
    if (info == nullptr || info->rank != 2 || info->dims == nullptr || info->dims[0] == 0 || info->dims[1] == 0) return;
    const bool is_single = info->dims[0] == 1 && info->dims[1] == 1;
    if (info->class_type == MAT_C_STRUCT && is_single && depth < 4) {
      for (unsigned i = 0; i < Mat_VarGetNumberOfFields(info); ++i) {
        const char* field = Mat_VarGetStructFieldnames(info)[i];
        if (field != nullptr) consider(Mat_VarGetStructFieldByIndex(info, i, 0), name + "." + field, depth + 1);
      }
    }
    const std::optional<Type> type = type_of(info->class_type);
    if (!type) return;
    constexpr std::array kRates = {"fs", "sr", "rate", "samplerate", "sample_rate", "sampling_rate"};
    if (!is_single) {
      variables_.push_back({info, name, *type});
    } else if (std::ranges::count(kRates, lower_case(name.substr(name.rfind('.') + 1))) > 0) {
      const double rate = slice({info, name, *type}, 0, 1)[0][0];
      header.rate = rate > 0 && rate < 1e12 ? rate : 0;
    }
  }

  void keep_longest() {
    const size_t longest = std::ranges::max(variables_, {}, &Variable::length).length();
    const bool has_several = variables_.size() > 1;
    std::erase_if(variables_, [&](const Variable& variable) {
      const std::string name = lower_case(variable.name.substr(variable.name.rfind('.') + 1));
      const bool goes = variable.length() < longest || (has_several && (name == "t" || name == "time"));
      if (goes) header.notes.push_back(fmt::format("the variable {} was left out", variable.name));
      return goes;
    });
    if (variables_.empty()) fail("its longest variable is a clock; choose others with channels under [data]");
  }

  // What a wildcard stands for differs from file to file, so the rest of it names the channel.
  void keep(const Texts& wanted) {
    Texts names;
    for (const Variable& variable : variables_) names.push_back(variable.name);
    std::vector<Variable> kept;
    for (const std::string& one : wanted) {
      const std::vector<size_t> picked = pick_by_name(names, {one}, "channels");
      for (const size_t position : picked) kept.push_back(variables_[position]);
      if (picked.size() == 1) kept.back().name = fmt::format("{}", fmt::join(split(one, "*?_"), "_"));
    }
    variables_ = std::move(kept);
  }

  void add_channels(const Variable& variable, size_t file_bytes) {
    if (variable.length() != expected_length) {
      fail("{} has {} samples and {} has {}; choose variables of one length with channels under [data]",
           variables_[0].name, expected_length, variable.name, variable.length());
    }
    // Deflate shrinks nothing by more than about 1,032 times.
    const size_t most = std::min<size_t>(
        file_bytes * (variable.info->compression != MAT_COMPRESSION_NONE || Mat_GetVersion(open_.file) == MAT_FT_MAT73
                          ? 1100
                          : 1),
        INT32_MAX);
    check_matio(variable.length() <= most / variable.width());
    if (header.channels + variable.width() > kMostChannels)
      fail("it has more than {} channels", with_commas(kMostChannels));
    for (size_t column = 1; column <= variable.width(); ++column) {
      const std::string name = variable.width() == 1 ? variable.name : fmt::format("{}.{}", variable.name, column);
      header.channel_names.push_back(variable.parts() == 1 ? name : name + ".i");
      if (variable.parts() == 2) header.channel_names.push_back(name + ".q");
    }
    header.channels = static_cast<int>(header.channel_names.size());
  }

  OpenFile open_;
  std::vector<Variable> variables_;
  RowAppender appender_;
  size_t done_ = 0;
};

}  // namespace

// Numbers count the columns of all the variables, as smidge inspect lists them.
std::unique_ptr<SampleSource> open_matlab(const Path& path, const ReadSettings& settings) {
  const bool by_number = std::ranges::all_of(settings.channels, [](const std::string& one) {
    return one.find_first_not_of("0123456789-") == std::string::npos;
  });
  if (!by_number) return std::make_unique<MatlabFile>(path, settings.channels);
  std::unique_ptr<SampleSource> source = std::make_unique<MatlabFile>(path, Texts());
  if (!settings.channels.empty()) source->header.channel_names.clear();
  return with_channels(std::move(source), settings.channels);
}

}  // namespace smidge
