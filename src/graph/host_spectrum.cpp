#include "graph/host_spectrum.h"

#include <algorithm>
#include <array>

#include "graph/host_math.h"
#include "graph/spectral_tables.h"

namespace smidge {

HostFunction log_bands_for_host(const Graph& graph, const Node& node) {
  const Tensor& input = graph.operand(node, 0);
  if (graph.result(node).shape[0] * input.channels() < 3) return {};
  return [fft = fft_tables(graph, node), tables = band_tables(*as<LogBands>(node.op), input.scale()),
          type = input.type](std::span<const std::byte* const> operands, std::byte* result) {
    struct alignas(4 * host::kHostLanes) Vector {
      std::array<int32_t, host::kHostLanes> lanes;
    };
    thread_local std::vector<Vector> scratch;
    scratch.resize(std::max<size_t>(scratch.size(), 2 * fft.shape.size + 2));
    const host::BandsJob job{fft.shape,           fft.taper.data(), fft.factors.data(),
                             tables.bands.data(), tables.levels,    scratch.data()};
    auto* output = reinterpret_cast<int16_t*>(result);
    if (type == Type::kInt16) {
      host::fastest_spectrum_math().from_int16(job, reinterpret_cast<const int16_t*>(operands[0]), output);
    } else {
      host::fastest_spectrum_math().from_int32(job, reinterpret_cast<const int32_t*>(operands[0]), output);
    }
  };
}

}  // namespace smidge
