#include "forecast/firmware.h"

#include <algorithm>
#include <cctype>

#include "base/progress.h"
#include "compile/retuning.h"
#include "compile/source.h"
#include "device/device.h"
#include "forecast/dsp_network.h"
#include "learn/storage.h"

namespace smidge::forecast {
namespace {

using fmt::literals::operator""_a;

// It changes whenever the meaning of the state's words does.
constexpr int kStateFormatVersion = 1;

constexpr std::string_view kHeaderText =
    R"(/* A sensor that learns to forecast its own readings. Call {name}_reset or {name}_restore once, and then
 * {name}_push for each sample{period}.
 *
 * Readings, each the real value over its step:
{readings} *
 * Forecasts, in the same steps:
{forecasts} */
#ifndef {NAME}_H_
#define {NAME}_H_

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

#define {NAME}_READING_COUNT {reading_count}
#define {NAME}_FORECAST_COUNT {forecast_count}
#define {NAME}_MISSING INT16_MIN

/* All the RAM that the learner needs. The last {ring_bytes} bytes are its rings. */
typedef struct {{
  int32_t words[{words}];
}} {name}_state;

{storage}void {name}_reset({name}_state* state);

/* `time` counts samples on the clock of the logs: its seconds over the period. Samples may be left out. A reading that
 * is not at hand is {NAME}_MISSING. */
void {name}_push({name}_state* state, uint32_t time, const int16_t* readings);

/* {NAME}_MISSING if the last push lacked that reading. */
int16_t {name}_forecast(const {name}_state* state, int index);

/* Whether the net has lately beaten "no change". While it has not, the forecast is the last reading. */
bool {name}_is_trusted(const {name}_state* state, int index);

/* A power cut at any byte leaves this save or the one before. */
bool {name}_save(const {name}_state* state, const {name}_storage* storage);

/* If there is no whole save of this same learner, it resets the state and returns false. */
bool {name}_restore({name}_state* state, const {name}_storage* storage);

#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view kFunctionsText = R"(
static SMIDGE_INLINE const Head<int32_t>& head_of(const {name}_state* state, int index) {{
  return *at<Head<int32_t>>(state, 4 * kForecaster.head_at(index));
}}

SMIDGE_STEP SMIDGE_SECTION(".text.{name}_reset") void {name}_reset({name}_state* state) {{
  reset(kForecaster, state->words, {seed}U);{start}
}}

SMIDGE_STEP SMIDGE_SECTION(".text.{name}_push")
void {name}_push({name}_state* state, uint32_t time, const int16_t* readings) {{
  push(kForecaster, state->words, time, readings);
}}

SMIDGE_SECTION(".text.{name}_forecast") int16_t {name}_forecast(const {name}_state* state, int index) {{
  return static_cast<int16_t>(head_of(state, index).forecast);
}}

SMIDGE_SECTION(".text.{name}_is_trusted") bool {name}_is_trusted(const {name}_state* state, int index) {{
  return head_of(state, index).lead > 0;
}}

SMIDGE_SECTION(".text.{name}_save") bool {name}_save(const {name}_state* state, const {name}_storage* storage) {{
  return save({{storage->read, storage->write, storage->context}}, {version:#x}U, state->words, {bytes});
}}

SMIDGE_SECTION(".text.{name}_restore") bool {name}_restore({name}_state* state, const {name}_storage* storage) {{
  {name}_reset(state);
  const Restored result = restore({{storage->read, storage->write, storage->context}}, {version:#x}U, state->words, {bytes});
  if (result == Restored::kSpoilt) {name}_reset(state);
  return result == Restored::kWhole;
}}
)";

// The state starts out full of rubbish, between guard words.
constexpr std::string_view kProbeText = R"(#include "{name}.h"
struct {{ uint32_t before; {name}_state state; uint32_t after; }} guarded;
struct {{ uint32_t time; int16_t readings[{readings}]; }} probe_sample;
unsigned char probe_input[1];
volatile int32_t probe_output[{words} + {forecasts}];
extern "C" void probe_reset() {{
  for (unsigned i = 0; i < sizeof guarded; ++i) reinterpret_cast<volatile unsigned char*>(&guarded)[i] = 0xa5;
  {name}_reset(&guarded.state);
}}
extern "C" bool probe_push() {{
  {name}_push(&guarded.state, probe_sample.time, probe_sample.readings);
  return false;
}}
extern "C" void probe_load() {{ *static_cast<volatile unsigned char*>(probe_input) = 0; }}
extern "C" void probe_run() {{}}
extern "C" bool probe_store() {{
  for (int i = 0; i < {words}; ++i) probe_output[i] = guarded.state.words[i];
  for (int i = 0; i < {forecasts}; ++i) probe_output[{words} + i] = {name}_forecast(&guarded.state, i);
  return guarded.before == 0xa5a5a5a5 && guarded.after == 0xa5a5a5a5;
}}
)";

template <class Item, class Show>
std::string array_text(const char* type, const char* name, const std::vector<Item>& items, Show show) {
  if (items.empty()) return fmt::format("static constexpr const {}* {} = nullptr;\n", type, name);
  std::string text = fmt::format("static constexpr {} {}[] = {{", type, name);
  for (size_t i = 0; i < items.size(); ++i) text += (i % 6 == 0 ? "\n    " : " ") + show(items[i]) + ",";
  return text + "\n};\n";
}

std::string shape_text(const Learner& learner) {
  const auto braced = [](auto... values) {
    return fmt::format("{{{}}}", fmt::join(Texts{std::to_string(values)...}, ", "));
  };
  return array_text("Segment", "kSegments", learner.table.segments,
                    [&](const learn::Segment& segment) { return braced(segment.offset, segment.slope); }) +
         array_text("Zone", "kZones", learner.table.zones,
                    [&](const learn::Zone& zone) { return braced(zone.signal_bits, zone.first); }) +
         array_text("Input", "kInputs", learner.inputs,
                    [&](const learn::Input& input) { return braced(input.channel, input.shift); }) +
         array_text("uint32_t", "kCycles", learner.cycles, [](uint32_t cycle) { return fmt::format("{}U", cycle); }) +
         array_text("Output", "kOutputs", learner.outputs,
                    [&](const learn::Output& output) {
                      return braced(output.channel, output.horizon, output.rate, output.level, output.recent);
                    }) +
         fmt::format(
             "static constexpr Forecaster kForecaster = {{{{{}, {}, {{kSegments, {}, kZones}}, kTuned}}, kInputs, {}, "
             "kCycles, "
             "{}, kOutputs}};\n",
             learner.view().network.inputs, learner.neurons, learner.table.signal_bits, learner.cycles.size(),
             learner.outputs.size());
}

int ring_bytes_of(const Learner& learner) { return 4 * (learner.view().words() - learner.view().learned_words()); }

std::string header_text(const Learner& learner, const std::string& name) {
  std::string readings;
  for (size_t i = 0; i < learner.channels.size(); ++i)
    readings += fmt::format(" *   {:2}  {}, in steps of {:g}\n", i, c_string(learner.channels[i]), learner.steps[i]);
  std::string forecasts;
  for (size_t i = 0; i < learner.outputs.size(); ++i) {
    forecasts += fmt::format(" *   {:2}  {} in {}\n", i, c_string(learner.channels[learner.outputs[i].channel]),
                             learner.length_text(learner.outputs[i].horizon));
  }
  const std::string capitals = macro_prefix(name);
  const std::string storage =
      fmt::format(fmt::runtime(storage_declarations(learn::slot_bytes(4 * learner.view().learned_words()))),
                  "name"_a = name, "NAME"_a = capitals);
  return generated_notice() +
         fmt::format(fmt::runtime(kHeaderText), "name"_a = name, "NAME"_a = capitals, "readings"_a = readings,
                     "forecasts"_a = forecasts, "reading_count"_a = learner.channels.size(),
                     "forecast_count"_a = learner.outputs.size(), "words"_a = learner.view().words(),
                     "ring_bytes"_a = ring_bytes_of(learner), "storage"_a = storage,
                     "period"_a = learner.period > 0 ? fmt::format(", every {:g} s", learner.period) : "");
}

}  // namespace

Firmware write_firmware(const Learner& learner, const std::string& name, const Board& board) {
  Source source(name);
  source.include("learn/forecaster.h");
  source.include("learn/storage.h");
  std::string tuned = "static constexpr decltype(nullptr) kTuned = nullptr;\n";
  if (board.core.kernels == Kernels::kDsp && learner.table.zones.empty()) {
    tuned = fmt::format(
        "extern \"C\" int32_t {0}_tuned(int32_t*, int32_t*, int32_t, const Scaler<int32_t>*) noexcept "
        "__asm__(\"{1}\");\nstatic constexpr auto kTuned = {0}_tuned;\n",
        name, source.routine("network", "", dsp_network(learner)));
  }
  Firmware firmware;
  firmware.name = name;
  firmware.board = board;
  firmware.files = source.files();
  firmware.state_bytes = 4 * static_cast<int64_t>(learner.view().words());
  firmware.files[name + ".h"] = header_text(learner, name);

  // A save belongs to a learner with these readings and this shape, whatever it started from.
  const std::string shape = shape_text(learner);
  const std::string identity = fmt::format("{} {} {} {:g} {}", kStateFormatVersion, fmt::join(learner.channels, ","),
                                           fmt::join(learner.steps, ","), learner.period, shape);
  const uint32_t version = link::crc32(reinterpret_cast<const uint8_t*>(identity.data()), identity.size());
  std::string& text = firmware.files[name + ".cpp"];
  text += "using namespace smidge::learn;\n\n" + tuned + shape;
  const bool is_trained = !learner.trained.empty();
  if (is_trained) text += array_text("int32_t", "kTrained", learner.trained, fmt::to_string<int64_t>);
  text += fmt::format(
      fmt::runtime(kFunctionsText), "name"_a = name, "seed"_a = learner.seed, "version"_a = version,
      "bytes"_a = 4 * learner.view().learned_words(),
      "start"_a =
          is_trained ? "\n  for (int i = 0; i < kForecaster.learned_words(); ++i) state->words[i] = kTrained[i];" : "");
  return firmware;
}

Verified verify_firmware(const Learner& learner, const Firmware& firmware, const Station& station,
                         const Toolchain& toolchain) {
  const size_t channels = learner.channels.size();
  State state = learner.start();
  const Image image(firmware,
                    fmt::format(fmt::runtime(kProbeText), "name"_a = firmware.name, "readings"_a = channels,
                                "words"_a = state.size(), "forecasts"_a = learner.outputs.size()),
                    toolchain);
  Verified verified;
  verified.profile.board = firmware.board;
  verified.steps = std::ssize(station.times);
  verified.ring_bytes = ring_bytes_of(learner);
  FormCost& cost = verified.profile.whole;
  cost.state_bytes = firmware.state_bytes;
  cost.flash_bytes = image.flash_bytes({"push", "reset", "forecast", "is_trusted"});
  verified.saving_flash_bytes =
      image.flash_bytes({"push", "reset", "forecast", "is_trusted", "save", "restore"}) - cost.flash_bytes;

  Device device(image.elf(), firmware.board);
  device.reset_stream();
  const std::vector<int16_t> readings = learner.readings_of(station);
  Progress progress("Emulating", station.times.size());
  constexpr size_t kRowsAtOnce = 500;
  for (size_t first = 0; first < station.times.size(); first += kRowsAtOnce) {
    const size_t end = std::min(first + kRowsAtOnce, station.times.size());
    std::vector<int16_t> samples;
    for (size_t row = first; row < end; ++row) {
      const int16_t* own = &readings[row * channels];
      push_row(learner, state, station.times[row], own);
      samples.push_back(static_cast<int16_t>(station.times[row]));
      samples.push_back(static_cast<int16_t>(station.times[row] >> 16));
      samples.insert(samples.end(), own, own + channels);
      samples.resize(round_up<size_t>(samples.size(), 2));
    }
    cost.add(device.push(std::as_bytes(std::span(samples))).cost);
    State expected = state;
    for (size_t i = 0; i < learner.outputs.size(); ++i) expected.push_back(head_of(learner.view(), state, i).forecast);
    if (device.run(Bytes(1)).outputs != to_bytes(expected)) {
      fail("on the emulator, the learner differs from the host's after {} rows of {}; this is a fault in Smidge", end,
           station.name);
    }
    progress.advance(end - first);
  }
  cost.cycles /= verified.steps;
  cost.wait_cycles /= verified.steps;
  return verified;
}

}  // namespace smidge::forecast
