#include "support/hostile_frames.h"

#include <stdexcept>

#include "base/error.h"
#include "fleet/memory_board.h"
#include "fleet/network.h"
#include "fleet/patch_writer.h"
#include "fleet/transfer.h"
#include "fleet/uplinks.h"
#include "link/node.h"

namespace smidge {
namespace {

using namespace fleet;

enum Decoder : uint8_t { kReport, kChirpStackEvent, kThingsStackEvent, kDownlinks, kPatch, kDecoders };

constexpr link::Layout kSmallLayout = {1, 1024, 256, 1};
constexpr std::string_view kOldImage = "the quick brown fox jumps over the lazy dog, and then does so again";

// Each downlink comes after a byte with its length.
bool try_downlinks(std::string_view bytes) {
  MemoryBoard board(kSmallLayout, std::string(32, 'k'),
                    [](uint8_t port, std::string_view sent) { return parse_report(port, sent), true; });
  board.program(0, slot_content(0, kOldImage));
  link::Node<MemoryBoard, 40> node(board, {kSmallLayout, link::kNoRadio, 0});
  bool has_ended = false;
  while (!bytes.empty()) {
    const std::vector<uint8_t> frame(
        bytes.begin() + 1, bytes.begin() + std::min<ptrdiff_t>(static_cast<uint8_t>(bytes[0]) + 1, std::ssize(bytes)));
    bytes.remove_prefix(1 + frame.size());
    has_ended |= node.receive(link::kFragmentsPort, frame.data(), frame.size());
    node.tick(0);
  }
  if (text_of(node.running().image) != kOldImage) throw std::logic_error("a node has lost its model");
  return has_ended;
}

}  // namespace

std::vector<std::string> frame_seeds() {
  const Transfer transfer(std::string(300, 'x'), 0);
  std::string downlinks;
  for (const std::string& frame : {transfer.setup_request(), transfer.frame(1), Transfer::status_request()})
    downlinks += static_cast<char>(frame.size()) + frame;
  for (size_t i = 3; i < 24; ++i) downlinks += static_cast<char>(transfer.frame(i).size()) + transfer.frame(i);
  const auto seed = [](Decoder decoder, const std::string& rest) { return static_cast<char>(decoder) + rest; };
  return {seed(kReport, char{link::kDetectionsPort} + packed(link::Detection{1, 2, 3, 4, 5})),
          seed(kReport, char{link::kReadingPort} + packed(link::Reading{1, 0, link::kMostValues})),
          seed(kReport, char{link::kStatusPort} + packed(link::Status{})),
          seed(kReport, std::string("\xc9\x02\x00\x01\x05\x00\x03\x00", 8)),
          seed(kChirpStackEvent, R"({"fPort":10,"data":"AQAAAAIAAAA=","rxInfo":[{"rssi":-80,"snr":5.5}]})"),
          seed(kThingsStackEvent,
               R"({"uplink_message":{"f_port":10,"frm_payload":"AQAAAAIAAAA=","rx_metadata":[{"rssi":-80}]}})"),
          seed(kDownlinks, downlinks),
          seed(kPatch, make_patch(kOldImage, std::string(kOldImage) + std::string(200 - kOldImage.size(), '!')))};
}

bool try_frames(std::string_view bytes) {
  if (bytes.size() < 2) return false;
  const int decoder = static_cast<uint8_t>(bytes[0]) % kDecoders;
  bytes.remove_prefix(1);
  if (decoder == kDownlinks) return try_downlinks(bytes);
  if (decoder == kPatch) {
    MemoryBoard board({0, 256, 256, 0}, "", {});
    return link::apply_patch(board, span_of(bytes), span_of(kOldImage), 512 - 200, 200) == link::Patched::kWhole;
  }
  try {
    const Network network{static_cast<NetworkKind>(decoder)};
    const std::optional<Frame> frame = decoder == kReport
                                           ? Frame{"a", static_cast<uint8_t>(bytes[0]), std::string(bytes.substr(1))}
                                           : network.parse_uplink({"v/app/devices/a/up", std::string(bytes)});
    if (frame) parse_report(frame->port, frame->bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace smidge
