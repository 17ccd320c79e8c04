#include "device/serial_link.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "base/clock.h"
#include "base/error.h"
#include "graph/executor.h"

namespace smidge {

uint64_t model_digest(const Model& model) {
  const std::string bytes = serialize_model(model);
  return XXH3_64bits(bytes.data(), bytes.size());
}

// It numbers its requests from anywhere, since the line may still hold answers to an earlier program.
SerialLink::SerialLink(const SerialPlace& place, const Model& model)
    : place_(place),
      port_(place.port, place.baud),
      digest_(model_digest(model)),
      longest_request_(sizeof(link::FrameHeader) +
                       std::max<size_t>(bytes_of(model.graph, model.graph.inputs), link::kMostPushBytes)),
      longest_answer_(sizeof(link::FrameHeader) + sizeof(link::Cost) + link::kMostPushBytes +
                      bytes_of(model.graph, model.graph.outputs)),
      sequence_(std::random_device()()) {
  identify();
}

void SerialLink::identify() {
  constexpr int kAttempts = 4;
  SerialFrame frame{link::Kind::kIdentify};
  ask(frame, kAttempts);
  const link::Identity wanted{digest_};
  if (frame.payload.size() != sizeof wanted || std::memcmp(frame.payload.data(), &wanted, sizeof wanted) != 0)
    fail("the board on {} holds another model; compile this one with --package validator, and program that",
         place_.port.string());
}

// A board that fell silent may have been programmed anew.
SerialFrame SerialLink::exchange(SerialFrame request) {
  constexpr int kAttempts = 7;
  if (ask(request, kAttempts)) identify();
  return request;
}

// Each wait is twice as long as the last, for a model that is merely slow. A late answer is as good as any.
bool SerialLink::ask(SerialFrame& frame, int attempts) {
  constexpr double kLeastPatience = 0.5;
  constexpr double kBitsInByte = 10;
  frame.sequence = ++sequence_;
  std::string bytes = encode_frame(frame);
  const double start = steady_seconds();
  for (int attempt = 0; attempt < attempts; ++attempt) {
    // The zeros finish whatever frame the board is still waiting for the rest of.
    if (attempt == 1) bytes.insert(0, longest_request_, '\0');
    if (!port_.write(bytes)) fail("the board on {} has gone, or takes no more; check its cable", place_.port.string());
    const double on_the_line = kBitsInByte * static_cast<double>(bytes.size() + longest_answer_) / place_.baud;
    if (std::optional<SerialFrame> answer =
            await(frame.sequence, on_the_line + 2 * slowest_ + kLeastPatience * (1 << attempt))) {
      if (attempt == 0) slowest_ = std::max(slowest_, steady_seconds() - start);
      frame = std::move(*answer);
      return attempt > 0;
    }
  }
  fail("the board on {} does not answer; check that it runs this Smidge's validator, at {} baud", place_.port.string(),
       place_.baud);
}

// Noise may look like the start of a frame, so every start is tried.
std::optional<SerialFrame> SerialLink::await(uint32_t sequence, double seconds) {
  for (const double end = steady_seconds() + seconds; steady_seconds() < end;) {
    const std::optional<std::string> more = port_.read(20);
    if (!more) fail("the board on {} has gone; check its cable", place_.port.string());
    heard_ += *more;
    for (size_t at = heard_.find("SM"); at != std::string::npos; at = heard_.find("SM", at + 1)) {
      std::optional<SerialFrame> frame = frame_at_start(std::string_view(heard_).substr(at));
      if (!frame || frame->sequence != sequence || frame->kind < link::Kind::kAnswer) continue;
      heard_.clear();
      return frame;
    }
    heard_.erase(0, heard_.size() - std::min(heard_.size(), longest_answer_));
  }
  return std::nullopt;
}

}  // namespace smidge
