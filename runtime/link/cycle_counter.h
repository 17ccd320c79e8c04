// Times a call with what a Cortex-M has: the DWT's cycle counter, or else SysTick, which it borrows for the call.
#pragma once

#include <stdint.h>

namespace smidge::link {

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

inline volatile uint32_t& core_register(uint32_t address) { return *reinterpret_cast<volatile uint32_t*>(address); }

inline bool start_cycle_counter() {
#if __ARM_ARCH_ISA_THUMB >= 2
  core_register(0xe000edfc) |= 1 << 24;    // DEMCR: trace on
  core_register(0xe0001fb0) = 0xc5acce55;  // an M7 locks its DWT
  core_register(0xe0001000) |= 1;
  const uint32_t before = core_register(0xe0001004);
  return core_register(0xe0001004) != before;
#else
  return false;
#endif
}

// 0 if there is no counter, or if the call outlasts SysTick's 24 bits.
template <class Call>
uint32_t cycles_of(const Call& call) {
  if (start_cycle_counter()) {
    const uint32_t before = core_register(0xe0001004);
    call();
    return core_register(0xe0001004) - before;
  }
  constexpr uint32_t kControl = 0xe000e010;
  constexpr uint32_t kReload = 0xe000e014;
  constexpr uint32_t kCount = 0xe000e018;
  constexpr uint32_t kHighest = 0xffffff;
  const uint32_t control = core_register(kControl);
  const uint32_t reload = core_register(kReload);
  core_register(kControl) = 0;
  core_register(kReload) = kHighest;
  core_register(kCount) = 0;
  core_register(kControl) = 5;  // on, at the core's clock, with no interrupt
  call();
  const uint32_t cycles = (0 - core_register(kCount)) & kHighest;
  const bool has_wrapped = (core_register(kControl) >> 16 & 1) != 0;
  core_register(kControl) = 0;
  core_register(kReload) = reload;
  core_register(kCount) = 0;
  core_register(kControl) = control;
  return has_wrapped ? 0 : cycles;
}

#else

template <class Call>
uint32_t cycles_of(const Call& call) {
  call();
  return 0;
}

#endif

}  // namespace smidge::link
