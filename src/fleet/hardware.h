// What a node is, and the images and signed updates that suit it.
#pragma once

#include "fleet/secrets.h"
#include "graph/model.h"
#include "link/radio.h"
#include "link/slots.h"

namespace smidge::fleet {

constexpr const char* kLinuxBoard = "linux";
constexpr uint32_t kMostLinuxFragments = 8192;

struct Hardware {
  std::string board = kLinuxBoard;
  // A microcontroller's. On Linux an image is the model's own file.
  uint32_t address = 0;
  uint32_t slot_bytes = 2 << 20;

  auto operator<=>(const Hardware&) const = default;  // NOLINT(modernize-use-nullptr): it mistakes the comparison's 0

  [[nodiscard]] bool is_linux() const { return board == kLinuxBoard; }
  [[nodiscard]] link::Layout layout(uint32_t models = 1) const;
  [[nodiscard]] uint32_t most_fragments(uint32_t size) const;
};

// A model's file, which has been found fit for a node.
struct NodeModel {
  explicit NodeModel(std::string bytes);

  std::string file;
  Model model;
  Signal signal;
};

NodeModel read_node_model(const Path& file);

// Fails unless a node that runs one could go on feeding the other.
void check_same_samples(const NodeModel& running, const NodeModel& wanted, const Hardware& hardware);

// Compiled, checked on the emulator and linked for one of the two slots. Fails if it does not fit.
std::string image_for(const NodeModel& model, const Hardware& hardware, uint32_t side);

// What a slot holds.
std::string slot_content(uint32_t number, std::string_view image);

// The checksum that link/compiled_model.h finds.
uint32_t self_test_of(const Model& model, uint32_t seed);

// It fills in the manifest's version, sizes and checksums, but for that of the self-test.
std::string signed_update(const SigningKey& key, link::Manifest manifest, std::string_view running,
                          std::string_view image);

// The link's headers, and one with this node's settings, for its firmware.
FileSet firmware_files(const Hardware& hardware, int data_rate, std::string_view public_key);

}  // namespace smidge::fleet
