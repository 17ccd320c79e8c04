#include "fleet/hardware.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "compile/source.h"
#include "device/image.h"
#include "device/profile.h"
#include "fleet/patch_writer.h"
#include "graph/executor.h"
#include "link/compiled_model.h"
#include "link/node.h"
#include "project/inference.h"
#include "project/season.h"

namespace smidge::fleet {
namespace {

constexpr std::string_view kModelTable = R"(#include "model.h"
#include "smidge_link_compiled_model.h"
static const uint8_t is_reported[] = {{{reported}}};
extern "C" __attribute__((section(".start"))) const smidge::link::CompiledModel model_table = {{
    smidge::link::kCompiledModelVersion, sizeof(model_stream), MODEL_CHANNEL_COUNT * sizeof(model_input_t),
    MODEL_OUTPUT_COUNT * sizeof(model_output_t), MODEL_WINDOW, MODEL_HOP, {classes}, is_reported,
    [](void* stream) {{ model_stream_reset(static_cast<model_stream*>(stream)); }},
    [](void* stream, const void* sample) {{
      return model_push(static_cast<model_stream*>(stream), static_cast<const model_input_t*>(sample));
    }},
    [](const void* stream) -> const void* {{ return model_stream_output(static_cast<const model_stream*>(stream)); }},
#ifdef MODEL_CLASS_COUNT
    [](const void* stream) {{ return model_class(static_cast<const model_stream*>(stream)); }},
    [](const void* stream) {{ return model_confidence(static_cast<const model_stream*>(stream)); }},
#endif
}};
)";

constexpr std::string_view kNodeHeader = R"(// This node's part in its fleet.
#pragma once

#include "smidge_link_compiled_model.h"
#include "smidge_link_node.h"

namespace smidge {{

constexpr uint32_t kSlotsAddress = {:#010x};  // the fleet takes {} bytes of flash from here
constexpr uint8_t kFleetKey[32] = {{{:#04x}}};

// `page_bytes` is the size of what the board's flash erases at once. It must divide {}.
constexpr link::NodeSettings node_settings(uint32_t page_bytes, uint32_t longest_wait = 60) {{
  return {{{{{:#010x}, {}, page_bytes, 1}}, {}, longest_wait}};
}}

}}  // namespace smidge
)";

std::string compiled_image(const NodeModel& source, const Board& board, uint32_t address) {
  const Model& model = source.model;
  if (model.graph.input().bytes() / model.window() > static_cast<int>(link::kMostSampleBytes))
    fail("a sample of this model takes over {} bytes; use fewer channels", link::kMostSampleBytes);
  Firmware firmware = compile(model, {{board}});
  check_fits(profile(model, firmware, random_cases(model.graph, 1, 1)), {});
  copy_runtime_header("link/compiled_model.h", firmware.files);
  const std::vector<bool> is_reported = labels_to_report(source.signal, {});
  std::vector<int> reported(is_reported.begin(), is_reported.end());
  reported.push_back(0);
  const std::string table = fmt::format(kModelTable, fmt::arg("reported", fmt::join(reported, ", ")),
                                        fmt::arg("classes", is_reported.size()));
  return Image(firmware, table).linked_at(address, "model_table");
}

}  // namespace

link::Layout Hardware::layout(uint32_t models) const {
  constexpr uint32_t kUsualPage = 4096;
  return {checksum_of(fmt::format("{} {} {}", board, address, slot_bytes)), slot_bytes, kUsualPage, models};
}

uint32_t Hardware::most_fragments(uint32_t size) const {
  return is_linux() ? link::Reassembly<kMostLinuxFragments>::most_fragments(layout().staging(), size)
                    : link::Reassembly<link::kUsualMostFragments>::most_fragments(layout().staging(), size);
}

NodeModel::NodeModel(std::string bytes) : file(std::move(bytes)), model(parse_model(file)), signal(signal_of(model)) {
  if (signal.rate == 0) fail("a node needs the model's sample rate; build it with --rate");
  if (std::ranges::any_of(model.graph.nodes, [&](const Node& node) { return is_float(model.graph.result(node).type); }))
    fail("a node's model must be integer, so that its twin and its self-test get the very same results");
  if (signal.labels.size() > 1024)
    fail("a detection can name 1,024 classes, and the model has {}", signal.labels.size());
}

NodeModel read_node_model(const Path& file) {
  if (ending_of(file) != ".smidge")
    fail("{} is no .smidge file; a node runs a model that smidge build has made", file.string());
  std::string bytes = read_file(file, kLargestModelFile);
  return within(file.string(), [&] { return NodeModel(std::move(bytes)); });
}

void check_same_samples(const NodeModel& running, const NodeModel& wanted, const Hardware& hardware) {
  const auto samples_of = [&](const NodeModel& one) {
    const Tensor& input = one.model.graph.input();
    std::string text = fmt::format("{} channels at {} Hz", input.channels(), one.signal.rate);
    return hardware.is_linux() ? text : text + fmt::format(" as {} in steps of {}", name_of(input.type), input.scale());
  };
  if (samples_of(running) != samples_of(wanted))
    fail("its sensor gives {}, and the model takes {}; build the model for that sensor", samples_of(running),
         samples_of(wanted));
  const Texts& named = running.signal.channels;
  if (!named.empty() && !wanted.signal.channels.empty() && named != wanted.signal.channels)
    fail("its sensor gives {}, and the model takes {}; set channels under [data]", fmt::join(named, ", "),
         fmt::join(wanted.signal.channels, ", "));
}

std::string image_for(const NodeModel& model, const Hardware& hardware, uint32_t side) {
  const uint32_t address = hardware.address + hardware.layout().slot(0, side).offset + sizeof(link::SlotStart);
  std::string image = hardware.is_linux() ? model.file : compiled_image(model, find_board(hardware.board), address);
  if (image.size() + sizeof(link::SlotStart) > hardware.slot_bytes)
    fail("the model takes {}, and a slot holds {}", format_bytes(std::ssize(image)), format_bytes(hardware.slot_bytes));
  return image;
}

std::string slot_content(uint32_t number, std::string_view image) {
  return packed(link::slot_start(number, span_of(image))).append(image);
}

uint32_t self_test_of(const Model& model, uint32_t seed) {
  Bytes samples(model.graph.input().bytes());
  link::TestNoise(seed).fill(edit_as<uint8_t>(samples).data(), samples.size());
  return checksum_of(as_text(run_cases(model.graph, samples)));
}

std::string signed_update(const SigningKey& key, link::Manifest manifest, std::string_view running,
                          std::string_view image) {
  manifest.version = link::kUpdateFormatVersion;
  manifest.base_checksum = checksum_of(running);
  manifest.bytes = image.size();
  manifest.checksum = checksum_of(image);
  const std::string message = packed(manifest) + make_patch(running, image);
  return key.sign(message) + message;
}

FileSet firmware_files(const Hardware& hardware, int data_rate, std::string_view public_key) {
  const link::Layout layout = hardware.layout();
  const std::span key(span_of(public_key).bytes, public_key.size());
  FileSet files = {{"fleet_node.h", generated_notice() + fmt::format(kNodeHeader, hardware.address, layout.bytes(),
                                                                     fmt::join(key, ", "), layout.slot_bytes,
                                                                     layout.board, layout.slot_bytes, data_rate)}};
  for (const char* header : {"link/compiled_model.h", "link/node.h"}) copy_runtime_header(header, files);
  return files;
}

}  // namespace smidge::fleet
