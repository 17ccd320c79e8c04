#include "data/npy.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "data/binary.h"

namespace smidge {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

std::string type_code(Type type) {
  return fmt::format("{}{}", is_float(type) ? 'f' : (lowest_of(type) == 0 ? 'u' : 'i'), size_of(type));
}

// The header is a Python dictionary. Returns what follows a key, up to the first of `ends`.
std::string_view entry(std::string_view header, std::string_view key, std::string_view ends) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail("the .npy header has no '{}'", key);
  const std::string_view rest = header.substr(colon + 1);
  return trim(rest.substr(0, rest.find_first_of(ends)));
}

// Such as '<f4'. A complex value is a pair of floats.
BinaryLayout parse_type(std::string_view description) {
  const std::string_view code = description.size() >= 5 ? description.substr(2, description.size() - 3) : "";
  const bool big_endian = !code.empty() && description[1] == '>';
  if (code == "c8" || code == "c16") return {code == "c8" ? Type::kFloat32 : Type::kFloat64, true, big_endian};
  for (int type = 0; type <= static_cast<int>(Type::kFloat64); ++type) {
    if (code == type_code(static_cast<Type>(type))) return {static_cast<Type>(type), false, big_endian};
  }
  fail("its values have the type {}; save them as integers, float32, float64 or complex", description.substr(0, 40));
}

Shape parse_shape(std::string_view sizes) {
  Shape shape;
  for (const std::string& word : split(sizes, "(, L")) {
    const std::optional<double> size = parse_number(word);
    if (!size || !(*size >= 0 && *size <= INT32_MAX) || shape.size() == 32) fail("the .npy header has a bad shape");
    shape.push_back(static_cast<int>(*size));
  }
  return shape;
}

Bytes to_row_major(const Array& array, size_t width) {
  Bytes data(array.data.size());
  const size_t count = data.size() / width;
  for (size_t from = 0; from < count; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int size : array.shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    std::memcpy(&data[to * width], &array.data[from * width], width);
  }
  return data;
}

struct Header {
  BinaryLayout layout;
  Shape shape;
};

Header parse_header(std::string_view bytes, size_t file_size) {
  if (!bytes.starts_with(kMagic) || bytes.size() < 12) fail("this is not a .npy file");
  const size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  size_t text_length = 0;
  std::memcpy(&text_length, &bytes[8], length_bytes);
  bytes.remove_prefix(8 + length_bytes);
  if (text_length > bytes.size()) fail("the file is cut short");
  const std::string_view text = bytes.substr(0, text_length);
  Header header{parse_type(entry(text, "descr", ",}")), parse_shape(entry(text, "shape", ")"))};
  header.layout.by_column = entry(text, "fortran_order", ",}") == "True";
  header.layout.offset = 8 + length_bytes + text_length;
  const size_t needed = element_count(header.shape) * header.layout.value_bytes();
  if (needed != file_size - header.layout.offset) {
    fail("its shape {} needs {} bytes, and the file holds {}", to_string(header.shape), needed,
         file_size - header.layout.offset);
  }
  return header;
}

Header read_header(const Path& path) {
  const InputFile file(path);
  return parse_header(file.first_bytes(1 << 16), file.size());
}

}  // namespace

Array parse_npy(std::string_view bytes) {
  const auto [layout, shape] = parse_header(bytes, bytes.size());
  Array array{layout.type, shape, to_bytes(bytes.substr(layout.offset))};
  if (layout.big_endian) swap_bytes(array.type, array.data);
  if (layout.by_column) array.data = to_row_major(array, layout.value_bytes());
  if (layout.is_complex) array.shape.push_back(2);
  return array;
}

Shape npy_shape(const Path& path) {
  Header header = within(path.string(), [&] { return read_header(path); });
  if (header.layout.is_complex && header.shape.size() < 2) header.shape.push_back(1);
  if (header.layout.is_complex) header.shape.back() = std::min(header.shape.back(), INT32_MAX / 2) * 2;
  return header.shape;
}

std::unique_ptr<SampleSource> open_npy(const Path& path, const ReadSettings& settings) {
  auto [layout, shape] = read_header(path);
  if (shape.empty() || shape.size() > 2 || element_count(shape) == 0) {
    fail("its shape is {}, and a recording is [samples] or [samples, channels]", to_string(shape));
  }
  layout.rows = shape[0];
  layout.columns = shape.size() == 2 ? shape[1] : 1;
  return with_channels(open_binary(path, layout), settings.channels);
}

Array read_npy(const Path& path) {
  const std::string bytes = read_file(path);
  return within(path.string(), [&] { return parse_npy(bytes); });
}

std::string serialize_npy(const Array& array) {
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(array.type) == 1 ? '|' : '<', type_code(array.type),
                                   fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  header.resize(round_up<size_t>(header.size() + 11, 64) - 11, ' ');
  header += '\n';
  return fmt::format("{}\1{}{}{}{}{}", kMagic, '\0', static_cast<char>(header.size() & 255),
                     static_cast<char>(header.size() >> 8), header, as_text(array.data));
}

}  // namespace smidge
