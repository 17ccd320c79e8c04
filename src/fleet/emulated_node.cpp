#include "fleet/emulated_node.h"

#include "base/error.h"
#include "link/radio.h"

namespace smidge::fleet {
namespace {

// Both ways, as in the firmware below.
struct Exchange {
  uint32_t kind;  // an order, or the port of an uplink
  uint32_t value;
  uint32_t count;
  std::array<char, 256> bytes;
};

// The emulator does the work of the functions whose names start with host_.
constexpr std::string_view kNodeFirmware = R"source(#include "fleet_node.h"
using namespace smidge;
__asm__(".section .rodata.slots,\"a\"\n.balign 65536\n.global slots\nslots: .fill SLOTS_BYTES, 1, 0xff\n.text");
extern "C" {
extern uint8_t slots[];
#define ON_HOST __attribute__((noipa))
ON_HOST void host_erase(const uint8_t*, uint32_t) {}
ON_HOST void host_write(const uint8_t*, const uint8_t*, uint32_t) {}
ON_HOST void host_verify(const uint8_t*, uint32_t, const uint8_t*, uint8_t*) {}
void* memcpy(void* to, const void* from, unsigned count) {
  while (count-- > 0) static_cast<volatile char*>(to)[count] = static_cast<const char*>(from)[count];
  return to;
}
void* memmove(void* to, const void* from, unsigned count) {
  if (to > from) return memcpy(to, from, count);
  for (unsigned i = 0; i < count; ++i) static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
  return to;
}
void* memset(void* to, int value, unsigned count) {
  while (count-- > 0) static_cast<volatile char*>(to)[count] = value;
  return to;
}
int memcmp(const void* a, const void* b, unsigned count) {
  while (count-- > 0) {
    if (static_cast<const volatile char*>(a)[count] != static_cast<const char*>(b)[count]) return 1;
  }
  return 0;
}
}
inline void* operator new(unsigned, void* at) { return at; }

struct Exchange {
  uint32_t kind, value, count;
  uint8_t bytes[256];
} probe_input, probe_output;
alignas(8) uint8_t stream[64 * 1024];
constexpr uint32_t kPage = 4096;

struct Board {
  const uint8_t* flash() { return slots; }
  bool erase(uint32_t offset) { return host_erase(slots + offset, kPage), true; }
  bool write(uint32_t offset, const uint8_t* bytes, uint32_t count) {
    return host_write(slots + offset, bytes, count), true;
  }
  bool verify(const uint8_t* message, uint32_t count, const uint8_t* signature) {
    uint8_t key[32];  // the answer comes back in its first byte
    memcpy(key, kFleetKey, sizeof key);
    host_verify(message, count, signature, key);
    return key[0] == 1;
  }
  bool self_test(const link::Span& image, uint32_t seed, uint32_t& checksum) {
    return link::test_compiled_model(image, stream, sizeof stream, seed, checksum);
  }
  bool send(uint8_t port, const uint8_t* bytes, uint32_t count) {
    probe_output.kind = port;
    memcpy(probe_output.bytes, bytes, probe_output.count = count);
    return true;
  }
} board;
alignas(8) uint8_t node_memory[sizeof(link::Node<Board>)];

extern "C" void probe_load() { probe_output.count = 0; }
extern "C" bool probe_store() { return reinterpret_cast<uint32_t>(slots) == kSlotsAddress; }
extern "C" void probe_run() {
  const Exchange& order = probe_input;
  auto& node = *reinterpret_cast<link::Node<Board>*>(node_memory);
  if (order.kind == 0) board.write(order.value, order.bytes, link::in_whole_units(order.count));
  if (order.kind == 1) new (node_memory) link::Node<Board>(board, node_settings(kPage));
  if (order.kind == 2) node.receive(order.value, order.bytes, order.count);
  if (order.kind == 3) node.report(link::load<link::Detection>(order.bytes));
  if (order.kind == 4) node.tick(order.value);
  probe_output.value = node.running().number;
}
)source";

}  // namespace

Image node_firmware(const Hardware& hardware, int data_rate, std::string_view public_key) {
  Firmware firmware{
      .name = "node", .board = find_board(hardware.board), .files = firmware_files(hardware, data_rate, public_key)};
  firmware.files["node.cpp"] = "";
  std::string source(kNodeFirmware);
  source.replace(source.find("SLOTS_BYTES"), std::string_view("SLOTS_BYTES").size(),
                 std::to_string(hardware.layout().bytes()));
  return {firmware, source};
}

EmulatedNode::EmulatedNode(const Image& firmware, const Hardware& hardware, std::string_view first_slot)
    : device_(firmware.elf(), Board{.core = find_board(hardware.board).core}) {
  constexpr size_t kPiece = sizeof(Exchange::bytes);
  for (size_t offset = 0; offset < first_slot.size(); offset += kPiece)
    call(kProgram, offset, first_slot.substr(offset, kPiece));
  restart();
}

void EmulatedNode::restart() { call(kStart, 0); }
void EmulatedNode::receive(uint8_t port, std::string_view bytes) {
  call(kReceive, port, bytes.substr(0, link::kMostPayload));
}
void EmulatedNode::report(const link::Detection& detection) { call(kReport, 0, packed(detection)); }
std::optional<Uplink> EmulatedNode::tick(uint32_t now) { return call(kTick, now); }

std::optional<Uplink> EmulatedNode::call(Order order, uint32_t value, std::string_view bytes) {
  Exchange request{order, value, static_cast<uint32_t>(bytes.size()), {}};
  std::ranges::copy(bytes, request.bytes.begin());
  const Device::Answer answer = device_.run(to_bytes(packed(request)));
  const auto reply = link::load<Exchange>(span_of(as_text(answer.outputs)).bytes);
  running_number_ = reply.value;
  most_stack_bytes_ = std::max(most_stack_bytes_, answer.cost.stack_bytes);
  most_cycles_ = std::max(most_cycles_, answer.cost.cycles);
  if (reply.count == 0) return std::nullopt;
  return Uplink{static_cast<uint8_t>(reply.kind), {reply.bytes.data(), reply.count}};
}

}  // namespace smidge::fleet
