#pragma once

#include <optional>
#include <string>

#include "base/files.h"

namespace smidge {

// Eight data bits, no parity, no flow control. It uses termios itself, since libserialport opens only what the kernel
// lists as hardware, and so no pseudo-terminal of a bridge, a simulator or a test.
class SerialPort {
 public:
  SerialPort(const Path& path, int baud);
  SerialPort(const SerialPort&) = delete;
  SerialPort& operator=(const SerialPort&) = delete;
  ~SerialPort();

  // Whatever arrives within the time, which may be nothing. No value once the port has gone.
  [[nodiscard]] std::optional<std::string> read(int milliseconds) const;

  // False if the port has gone, or has taken nothing for a minute.
  [[nodiscard]] bool write(std::string_view bytes) const;

 private:
  int descriptor_;
};

}  // namespace smidge
