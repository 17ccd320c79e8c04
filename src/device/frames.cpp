#include "device/frames.h"

#include "base/error.h"

namespace smidge {
namespace {

uint32_t frame_checksum(const link::FrameHeader& header, std::string_view payload) {
  return link::crc32(reinterpret_cast<const uint8_t*>(payload.data()), header.length, link::checksum_of(header));
}

}  // namespace

std::string encode_frame(const SerialFrame& frame) {
  link::FrameHeader header{
      link::kSync, link::kVersion, frame.kind, static_cast<uint32_t>(frame.payload.size()), frame.sequence, 0};
  header.checksum = frame_checksum(header, frame.payload);
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + frame.payload;
}

std::optional<SerialFrame> frame_at_start(std::string_view bytes) {
  link::FrameHeader header{};
  if (bytes.copy(reinterpret_cast<char*>(&header), sizeof header) < sizeof header) return std::nullopt;
  const std::string_view payload = bytes.substr(sizeof header, header.length);
  if (header.version != link::kVersion || payload.size() < header.length ||
      frame_checksum(header, payload) != header.checksum)
    return std::nullopt;
  return SerialFrame{header.kind, std::string(payload), header.sequence};
}

std::optional<SerialFrame> receive_frame(const std::function<bool(std::span<char>)>& read) {
  link::FrameHeader header{};
  if (!read({reinterpret_cast<char*>(&header), sizeof header})) return std::nullopt;
  constexpr uint32_t kLongest = 1 << 28;
  if (header.sync != link::kSync || header.length > kLongest) fail("the link carried something that is not a frame");
  if (header.version != link::kVersion)
    fail("the other end speaks protocol {}, and this one {}", header.version, link::kVersion);
  SerialFrame frame{header.kind, std::string(header.length, '\0'), header.sequence};
  if (!read(frame.payload)) return std::nullopt;
  if (frame_checksum(header, frame.payload) != header.checksum) fail("a frame was damaged on the link");
  return frame;
}

}  // namespace smidge
