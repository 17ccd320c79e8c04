// Frames of the serial protocol, for both of its ends on a host.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "link/protocol.h"

namespace smidge {

struct SerialFrame {
  link::Kind kind;
  std::string payload;
  uint32_t sequence = 0;
};

std::string encode_frame(const SerialFrame& frame);

// Nothing unless the bytes start with a whole, undamaged frame.
std::optional<SerialFrame> frame_at_start(std::string_view bytes);

// `read` fills a span, or returns false at the end of the input. Nothing if the input ends before a whole frame.
std::optional<SerialFrame> receive_frame(const std::function<bool(std::span<char>)>& read);

}  // namespace smidge
