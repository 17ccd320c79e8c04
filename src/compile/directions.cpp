#include "compile/directions.h"

#include <fmt/format.h>

#include "features/band_splitter.h"
#include "graph/lower/bind.h"

namespace smidge {
namespace {

bool gives_angles(const Model& model) { return model.signal && model.signal->task == Task::kAngle; }

std::optional<BandSplitter> splitter_of(const Model& model) {
  return model.signal ? band_splitter_for(model.graph) : std::nullopt;
}

constexpr const char* kAngleDeclarations =
    R"(/* The output is a cosine and a sine. This gives their angle, in hundredths of a degree from 0 to 35999. */
int32_t {name}_angle(const {name}_output_t* output);

/* A smoothed track of a moving source. A memory of more decisions, from 2 to 100, is smoother and follows bends later. */
typedef struct {{
  int32_t memory, count, misses, angle, rate;
}} {name}_tracker;
void {name}_track_reset({name}_tracker* tracker, int memory);
/* Give it each decision's angle, or -1 if there was no signal. It returns the track's, or -1 if there is none. */
int32_t {name}_track({name}_tracker* tracker, int32_t angle);

)";

constexpr const char* kBandDeclarations =
    R"(/* Fills the input with one band of a capture that is 1, 2, 4, 8 or 16 bands wide, and sampled that many times as fast.
 * Band 0 has the lowest frequencies. It returns whether a source is sending in it, which is when to run the model. */
#define {NAME}_CAPTURE_LENGTH(bands) ((bands) == 1 ? {NAME}_WINDOW : ({NAME}_WINDOW + 7) * (bands)) /* samples */
bool {name}_take_band({name}_state* state, const {name}_input_t* capture, int bands, int band);

)";
static_assert(signal::capture_length(0, 2) == 7 * 2);

}  // namespace

std::string direction_declarations(const Model& model) {
  return std::string(gives_angles(model) ? kAngleDeclarations : "") + (splitter_of(model) ? kBandDeclarations : "");
}

void write_directions(const Model& model, Source& source) {
  const std::string& name = source.name();
  if (gives_angles(model)) {
    source.include("signal/angles.h");
    source.define("int32_t", "angle", "const " + name + "_output_t* output",
                  "  return smidge::signal::angle_of(output);\n");
    source.define(
        "void", "track_reset", name + "_tracker* tracker, int memory",
        "  tracker->memory = memory;\n  tracker->count = tracker->misses = tracker->angle = tracker->rate = 0;\n");
    source.define("int32_t", "track", name + "_tracker* tracker, int32_t angle",
                  "  return smidge::signal::follow(*tracker, angle);\n");
  }
  if (const std::optional<BandSplitter> splitter = splitter_of(model)) {
    source.include("signal/bands.h");
    const std::vector<std::string> tables = {source.constant(lowering::describe(splitter->shape)),
                                             source.constant(lowering::describe(splitter->low_pass)),
                                             source.constant(lowering::describe(splitter->cosines))};
    source.define(
        "bool", "take_band", fmt::format("{0}_state* state, const {0}_input_t* capture, int bands, int band", name),
        fmt::format("  int16_t scratch[{}];\n"
                    "  return smidge::signal::take_band({}, capture, bands, band, scratch, {}_input(state));\n",
                    splitter->scratch_count(), fmt::join(tables, ", "), name));
  }
}

}  // namespace smidge
