// LoRaWAN's EU868 data rates, and the time that a frame takes on the air.
#pragma once

#include <stdint.h>

namespace smidge::link {

// A link such as Ethernet, with no limit on its time.
constexpr int32_t kNoRadio = -1;
constexpr int32_t kFastestDataRate = 6;

// The application's bytes in one frame, as a repeater would allow them.
constexpr uint32_t most_payload(int32_t data_rate) {
  return data_rate == kNoRadio || data_rate > 3 ? 222 : (data_rate == 3 ? 115 : 51);
}
constexpr uint32_t kMostPayload = most_payload(kNoRadio);

// Uplinks share a band with a duty cycle of 1 %, and downlinks of class C have one of 10 %.
constexpr uint32_t kUplinkPeriod = 100;
constexpr uint32_t kDownlinkPeriod = 10;

// In microseconds, with a preamble of 8, an explicit header and a coding rate of 4/5. Only uplinks have a CRC.
constexpr uint32_t airtime(int32_t data_rate, uint32_t payload, bool is_uplink) {
  if (data_rate == kNoRadio) return 0;
  constexpr int32_t kOverhead = 13;
  const int32_t spreading = data_rate == kFastestDataRate ? 7 : 12 - data_rate;
  const int32_t bits = 8 * (static_cast<int32_t>(payload) + kOverhead) - 4 * spreading + 28 + (is_uplink ? 16 : 0);
  const int32_t block = 4 * (spreading > 10 ? spreading - 2 : spreading);
  const int32_t quarter_symbols = 4 * (8 + 8 + (bits + block - 1) / block * 5) + 17;
  return quarter_symbols << spreading << (data_rate == kFastestDataRate ? 0 : 1);
}

}  // namespace smidge::link
