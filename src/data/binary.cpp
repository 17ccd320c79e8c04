#include "data/binary.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace smidge {
namespace {

class BinaryFile : public SampleSource {
 public:
  BinaryFile(const Path& path, const BinaryLayout& layout) : file_(path), layout_(layout) {
    if (layout.columns > kMostChannels) {
      fail("it has {} channels, and the limit is {}; save it as [samples, channels]", layout.columns,
           with_commas(kMostChannels));
    }
    expected_length = layout.rows;
    header.channels = static_cast<int>(layout.columns * (layout.is_complex ? 2 : 1));
    for (size_t column = 1; layout.is_complex && column <= layout.columns; ++column) {
      for (const char* part : {"i", "q"}) {
        header.channel_names.push_back(part + (layout.columns == 1 ? "" : std::to_string(column)));
      }
    }
  }

  bool read(Recording& into) override {
    const size_t rows = std::min(layout_.rows - done_, kBlockValues / header.channels + 1);
    const size_t width = layout_.value_bytes();
    Bytes data(rows * layout_.columns * width);
    if (layout_.by_column) {
      Bytes values(rows * width);
      for (size_t column = 0; column < layout_.columns; ++column) {
        fill(values, column * layout_.rows + done_);
        for (size_t row = 0; row < rows; ++row) {
          std::copy_n(&values[row * width], width, &data[(row * layout_.columns + column) * width]);
        }
      }
    } else {
      fill(data, done_ * layout_.columns);
    }
    if (layout_.big_endian) swap_bytes(layout_.type, data);
    appender_.append(to_doubles(layout_.type, data), into);
    done_ += rows;
    return done_ < layout_.rows;
  }

 private:
  void fill(Bytes& data, size_t first_value) const {
    const size_t offset = layout_.offset + first_value * layout_.value_bytes();
    if (file_.read(offset, edit_as<char>(data)) < data.size()) fail("the file is cut short");
  }

  InputFile file_;
  BinaryLayout layout_;
  RowAppender appender_;
  size_t done_ = 0;
};

}  // namespace

void swap_bytes(Type type, Bytes& data) {
  const int width = size_of(type);
  for (auto value = data.begin(); value != data.end(); value += width) std::reverse(value, value + width);
}

std::unique_ptr<SampleSource> open_binary(const Path& path, const BinaryLayout& layout) {
  return std::make_unique<BinaryFile>(path, layout);
}

}  // namespace smidge
