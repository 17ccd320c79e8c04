// Proves firmware right on the emulator, and measures what it costs.
#pragma once

#include <optional>
#include <vector>

#include "device/image.h"
#include "link/protocol.h"

namespace smidge {

// Of one decision, as the mean over the cases. Cycles are modelled, and mean nothing for a core that is not timed.
struct FormCost {
  int64_t cycles = 0;
  int64_t wait_cycles = 0;
  int64_t longest_call = 0;  // the worst case met, with its waits
  int64_t flash_bytes = 0;
  int64_t state_bytes = 0;
  int64_t stack_bytes = 0;
  bool lacks_cycles = false;  // of some case, which a board could not count

  [[nodiscard]] int64_t ram_bytes() const { return state_bytes + stack_bytes; }
  void add(const link::Cost& cost);
};

struct LayerCost {
  LayerPlan plan;
  int64_t flash_bytes = 0;  // of the code and tables that no earlier layer needed
  int64_t cycles = 0;
};

struct Profile {
  Board board;
  FormCost whole;
  std::optional<FormCost> stream;
  std::vector<LayerCost> layers;
  int verified_cases = 0;
  bool is_for_streaming = false;  // then only that form need fit, and its costs come first
  double decisions_a_second = 0;  // 0 if unknown

  [[nodiscard]] const FormCost& headline() const { return is_for_streaming && stream ? *stream : whole; }
  // The share of the board's time that streaming in real time takes, with its waits for flash.
  [[nodiscard]] std::optional<double> load() const;
};

// `cases` lie one after another, in the model's own types. As many are run as a few seconds allow, and the streaming
// form gets them as one signal. Fails if an integer output differs from the host's by a byte, or a float one by 1e-4.
Profile profile(const Model& model, const Firmware& firmware, std::span<const std::byte> cases,
                const Toolchain& toolchain = {});

class Device;

// The same check on a real board. Only the cases and the cycles are filled in, which are 0 if it could not count them.
Profile profile_on(Device& board, const Model& model, std::span<const std::byte> cases);

// Seeded noise over the whole range of each input, for when there is no data.
Bytes random_cases(const Graph& graph, int count, uint64_t seed = 1);

// 0 is no limit.
struct Budget {
  int64_t flash_bytes = 0;
  int64_t ram_bytes = 0;
};

// Fails with what the model needs and what there is, if it exceeds the board or the budget.
void check_fits(const Profile& profile, const Budget& budget);

// The same from the state and the constants alone, before any time is spent on cross-compiling.
void check_could_fit(const Firmware& firmware, const Budget& budget, bool is_for_streaming = false);

}  // namespace smidge
