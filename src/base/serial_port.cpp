#include "base/serial_port.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>

#include "base/error.h"

namespace smidge {
namespace {

speed_t speed_of(int baud) {
  const std::map<int, speed_t> speeds = {
      {4800, B4800},       {9600, B9600},       {19200, B19200},     {38400, B38400},    {57600, B57600},
      {115200, B115200},   {230400, B230400},   {460800, B460800},   {500000, B500000},  {921600, B921600},
      {1000000, B1000000}, {2000000, B2000000}, {3000000, B3000000}, {4000000, B4000000}};
  if (!speeds.contains(baud)) fail("{} is not a standard baud rate, such as 9600, 115200 or 921600", baud);
  return speeds.at(baud);
}

int open_port(const Path& path, speed_t speed) {
  const int descriptor = open(path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) {
    fail("cannot open {}: {}; {}", path.string(), std::strerror(errno),
         errno == EACCES ? "join the group dialout" : "plug the board in, and look in /dev/serial/by-id");
  }
  const auto refuse = [&](const char* reason) {
    close(descriptor);
    fail("{} {}", path.string(), reason);
  };
  termios mode{};
  if (tcgetattr(descriptor, &mode) != 0) refuse("is not a serial port");
  // Two readers would each get half of the lines.
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) refuse("is in use; close the other program");
  cfmakeraw(&mode);
  mode.c_cflag = (mode.c_cflag | CLOCAL | CREAD) & ~(CSTOPB | CRTSCTS);
  if (cfsetspeed(&mode, speed) != 0 || tcsetattr(descriptor, TCSANOW, &mode) != 0)
    refuse("does not take that baud rate");
  return descriptor;
}

}  // namespace

SerialPort::SerialPort(const Path& path, int baud) : descriptor_(open_port(path, speed_of(baud))) {}

SerialPort::~SerialPort() { close(descriptor_); }

bool SerialPort::write(std::string_view bytes) const {
  constexpr int kLongestWait = 60'000;
  while (!bytes.empty()) {
    pollfd wanted{descriptor_, POLLOUT, 0};
    if (poll(&wanted, 1, kLongestWait) == 0) return false;
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

std::optional<std::string> SerialPort::read(int milliseconds) const {
  pollfd wanted{descriptor_, POLLIN, 0};
  if (poll(&wanted, 1, milliseconds) <= 0) return "";
  std::string bytes(4096, '\0');
  const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return "";
  if (count <= 0) return std::nullopt;
  bytes.resize(count);
  return bytes;
}

}  // namespace smidge
