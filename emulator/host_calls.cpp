#include "host_calls.h"

#include "base/error.h"
#include "fleet/secrets.h"
#include "link/slots.h"

namespace smidge::emulator {

void serve_host_calls(Machine& machine) {
  machine.on_call("host_erase",
                  [&](const Machine::Arguments& given) { machine.program(given[0], std::string(given[1], '\xff')); });
  machine.on_call("host_write", [&](const Machine::Arguments& given) {
    if ((given[0] | given[2]) % link::kWriteUnit != 0 ||
        machine.read(given[0], given[2]).find_first_not_of('\xff') != std::string::npos)
      fail("a write to flash that is misaligned or not erased");
    machine.program(given[0], machine.read(given[1], given[2]));
  });
  machine.on_call("host_verify", [&](const Machine::Arguments& given) {
    constexpr uint32_t kKeyBytes = 32;
    const std::string message = machine.read(given[0], given[1]);
    const std::string signature = machine.read(given[2], link::kSignatureBytes);
    const bool holds = fleet::is_signed_by(machine.read(given[3], kKeyBytes), fleet::span_of(message),
                                           fleet::span_of(signature).bytes);
    machine.write(given[3], std::string(1, holds ? 1 : 0));
  });
}

}  // namespace smidge::emulator
