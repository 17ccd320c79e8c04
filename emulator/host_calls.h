// What an emulated board has beside its core: flash that it can program, and a library that checks signatures.
// A program asks for them by calling functions of these names, which may be empty.
//
//   host_erase(address, count)
//   host_write(address, bytes, count)
//   host_verify(message, count, signature, key)   Ed25519; the key's first byte becomes 1 if it holds, and else 0
#pragma once

#include "machine.h"

namespace smidge::emulator {

void serve_host_calls(Machine& machine);

}  // namespace smidge::emulator
