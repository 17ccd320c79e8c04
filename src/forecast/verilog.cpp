#include "forecast/verilog.h"

#include <algorithm>
#include <bit>

#include "base/embedded.h"
#include "compile/source.h"

namespace smidge::forecast {
namespace {

using fmt::literals::operator""_a;

constexpr std::string_view kTableModule =
    R"(// A curve of a signed signal, from a table of {segments} line segments for half of its range.
module smidge_table (
    input  wire [{position_bits}:0] signal,
    output wire [{value_top}:0] value
);
  wire [{position_top}:0] position, address;
  wire [{signal_top}:0] signal_mask ={masks};
  reg  [{slope_top}:0] slope;
  reg  [{value_top}:0] offset;

  smidge_segment_unit #(
      .POSITION_BITS({position_bits}), .SIGNAL_BITS({signal_bits}), .SLOPE_BITS({slope_bits}), .VALUE_BITS({value_bits}), .FALLS({falls})
  ) unit (signal, signal_mask, slope, offset, position, address, value);

  always @* case (address)
{entries}    default: begin offset = 0; slope = 0; end
  endcase
endmodule
)";

constexpr std::string_view kSensorModule =
    R"(// The learner of one project. After `reset` it loads its first state, and then it is `ready`.
module smidge_sensor (
    input  wire clock,
    input  wire reset,
    output wire ready,
    input  wire start,
    input  wire [31:0] sample_time,
    input  wire [16*{channels}-1:0] readings,
    output wire [16*{outputs}-1:0] forecasts,
    input  wire shift,
    input  wire load,
    input  wire [31:0] state_in,
    output wire [31:0] state_out
);
  reg  [{count_top}:0] loaded;
  reg  [31:0] first_state;
  wire is_loading = reset || loaded < {words};
  wire is_idle;
  assign ready = is_idle && !is_loading;

  always @(posedge clock) loaded <= reset ? 0 : loaded + is_loading;

  smidge_learner #(
      .CHANNELS({channels}), .MEASURED({measured}), .INPUTS({inputs}), .NEURONS({neurons}), .OUTPUTS({outputs}),
      .INPUT_CHANNELS({input_channels}),
      .INPUT_SHIFTS({input_shifts}),
      .CYCLES({cycles}),
      .OUTPUT_CHANNELS({output_channels}), .HORIZONS({horizons}),
      .RATES({rates}), .LEVELS({levels}), .RECENTS({recents})
  ) learner (clock, is_idle, start, sample_time, readings, forecasts, shift || is_loading, load || is_loading,
             is_loading ? first_state : state_in, state_out);

  always @* case (loaded)
{first_state}    default: first_state = 0;
  endcase
endmodule
)";

void add_fixed_files(FileSet& files, std::initializer_list<const char*> names) {
  for (const std::string name : names)
    files[name] = generated_notice() + std::string(embedded_file("src/forecast/verilog/" + name));
}

std::string hex_lines(const std::vector<int32_t>& words) {
  std::string text;
  for (const int32_t word : words) text += fmt::format("{:08x}\n", static_cast<uint32_t>(word));
  return text;
}

// A vector of 32 bits an item, the first lowest.
template <class Item, class Field>
std::string packed(const std::vector<Item>& items, Field field) {
  Texts words;
  for (auto item = items.rbegin(); item != items.rend(); ++item)
    words.push_back(fmt::format("32'd{}", static_cast<uint32_t>(std::invoke(field, *item))));
  return words.empty() ? "32'd0" : fmt::format("{{{}}}", fmt::join(words, ", "));
}

}  // namespace

FileSet table_verilog(const FittedTable& table) {
  const bool falls = std::ranges::max(table.segments, {}, &learn::Segment::slope).slope <= 0;
  const std::vector<learn::Zone> zones =
      table.zones.empty() ? std::vector{learn::Zone{static_cast<uint8_t>(table.signal_bits), 0}} : table.zones;
  const int zone_bits = table.zones.empty() ? table.position_bits : table.signal_bits;
  std::string masks;
  std::string entries;
  uint32_t all_masks = 1;
  uint32_t all_slopes = 1;
  uint32_t all_offsets = 1;
  for (uint32_t i = 0; i < zones.size(); ++i) {
    const uint32_t length = 1U << zones[i].signal_bits;
    masks += i + 1 < zones.size() ? fmt::format("\n      position >> {} == {} ? {} :", zone_bits, i, length - 1)
                                  : fmt::format(" {}", length - 1);
    all_masks |= length - 1;
    for (uint32_t position = i << zone_bits; position < (i + 1) << zone_bits; position += length) {
      const learn::Segment& segment = table.segments[zones[i].first + static_cast<int32_t>(position / length)];
      const auto slope = static_cast<uint32_t>(falls ? -segment.slope : segment.slope);
      entries += fmt::format("    {}: begin offset = 'd{}; slope = 'd{}; end\n", position, segment.offset, slope);
      all_slopes |= slope;
      all_offsets |= segment.offset;
    }
  }
  // A table that rises is the neurons', whose two curves fill a word.
  const int value_bits = falls ? static_cast<int>(std::bit_width(all_offsets)) : 32;
  const auto signal_bits = static_cast<int>(std::bit_width(all_masks));
  const auto slope_bits = static_cast<int>(std::bit_width(all_slopes));
  FileSet files;
  files["smidge_table.v"] =
      generated_notice() +
      fmt::format(fmt::runtime(kTableModule), "segments"_a = table.segments.size(),
                  "position_bits"_a = table.position_bits, "position_top"_a = table.position_bits - 1,
                  "signal_bits"_a = signal_bits, "signal_top"_a = signal_bits - 1, "slope_bits"_a = slope_bits,
                  "slope_top"_a = slope_bits - 1, "value_bits"_a = value_bits, "value_top"_a = value_bits - 1,
                  "falls"_a = falls ? 1 : 0, "masks"_a = masks, "entries"_a = entries);
  add_fixed_files(files, {"smidge_segment_unit.v", "bench/table_bench.v"});
  std::vector<int32_t> expected;
  for (int32_t signal = -(1 << table.position_bits); signal < 1 << table.position_bits; ++signal)
    expected.push_back(learn::look_up(table.view(), learn::folded(signal)));
  files["bench/table.hex"] = hex_lines(expected);
  files["bench/table.vh"] =
      fmt::format("localparam BITS = {}, VALUE_BITS = {};\n", table.position_bits + 1, value_bits);
  return files;
}

FileSet learner_verilog(const Learner& learner, const Station& station, size_t rows) {
  const learn::Forecaster forecaster = learner.view();
  const int words = forecaster.learned_words();
  State state = learner.start();
  std::string first_state;
  for (int i = 0; i < words; ++i) {
    if (state[i] != 0)
      first_state += fmt::format("    {}: first_state = 32'h{:08x};\n", i, static_cast<uint32_t>(state[i]));
  }
  using learn::Output;
  FileSet files = table_verilog(learner.table);
  files["smidge_sensor.v"] =
      generated_notice() +
      fmt::format(
          fmt::runtime(kSensorModule), "channels"_a = learner.channels.size(), "outputs"_a = learner.outputs.size(),
          "words"_a = words, "count_top"_a = std::bit_width(static_cast<unsigned>(words)) - 1,
          "measured"_a = forecaster.measured(), "inputs"_a = forecaster.network.inputs, "neurons"_a = learner.neurons,
          "input_channels"_a = packed(learner.inputs, &learn::Input::channel),
          "input_shifts"_a = packed(learner.inputs, &learn::Input::shift),
          "cycles"_a = packed(learner.cycles, std::identity()),
          "output_channels"_a = packed(learner.outputs, &Output::channel),
          "horizons"_a = packed(learner.outputs, &Output::horizon), "rates"_a = packed(learner.outputs, &Output::rate),
          "levels"_a = packed(learner.outputs, &Output::level), "recents"_a = packed(learner.outputs, &Output::recent),
          "first_state"_a = first_state);
  add_fixed_files(files,
                  {"smidge_words.vh", "smidge_neuron.v", "smidge_head.v", "smidge_learner.v", "bench/sensor_bench.v"});

  // For each step its time, readings and forecasts, and at the end the learned words.
  rows = std::min(rows, station.times.size());
  const size_t channels = learner.channels.size();
  const std::vector<int16_t> readings = learner.readings_of(station);
  std::vector<int32_t> script;
  for (size_t row = 0; row < rows; ++row) {
    const int16_t* own = &readings[row * channels];
    push_row(learner, state, station.times[row], own);
    script.push_back(static_cast<int32_t>(station.times[row]));
    script.insert(script.end(), own, own + channels);
    for (size_t i = 0; i < learner.outputs.size(); ++i) script.push_back(head_of(forecaster, state, i).forecast);
  }
  script.insert(script.end(), state.begin(), state.begin() + words);
  files["bench/sensor.hex"] = hex_lines(script);
  files["bench/sensor.vh"] = fmt::format("localparam STEPS = {}, CHANNELS = {}, OUTPUTS = {}, WORDS = {};\n", rows,
                                         channels, learner.outputs.size(), words);
  return files;
}

}  // namespace smidge::forecast
