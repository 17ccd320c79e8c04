// How many messages a second a fleet's server stores, from 10,000 nodes through its private broker.
#include <benchmark/benchmark.h>

#include "fleet/deployment.h"
#include "fleet/private_broker.h"
#include "fleet/server.h"

namespace smidge::fleet {
namespace {

// The nodes, the broker and the server share the machine. Each message is a full frame at DR2, and is acknowledged.
void serving(benchmark::State& state) {
  constexpr uint32_t kNodes = 10'000;
  constexpr uint32_t kBatch = 1000;
  constexpr uint32_t kInFrame = 6;
  const TemporaryFolder folder;
  Twins twins(folder.path(), true);
  std::vector<Twin> nodes(kNodes);
  for (uint32_t i = 0; i < kNodes; ++i) nodes[i].name = fmt::format("node-{}", i);
  add_nodes(twins, nodes, {}, false);
  const PrivateBroker own_broker(folder.path());
  const Broker broker = private_broker_of(folder.path());
  Server server(twins, broker, {});
  Mqtt gateway(broker, "", {"unused"});
  gateway.wait_until_ready(10);
  uint32_t sent = 0;
  for ([[maybe_unused]] const auto round : state) {
    for (uint32_t i = 0; i < kBatch; ++i, ++sent) {
      Frame frame{nodes[sent * 7919 % kNodes].name, link::kDetectionsPort};
      for (uint32_t k = 0; k < kInFrame; ++k) frame.bytes += packed(link::Detection{sent / 5000 + 10 * k, k, 90, 2, 0});
      gateway.publish(Network().uplink(frame), true);
    }
    for (size_t stored = 0; stored < kBatch; stored += server.receive(0.001, 0)) gateway.exchange(0);
  }
  state.SetItemsProcessed(sent);
}
BENCHMARK(serving)->UseRealTime()->MinTime(10)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace smidge::fleet
