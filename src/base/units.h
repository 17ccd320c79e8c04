// Quantities as users write them: "104 Hz", "0.5 s", "4 kB", "20 %".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace smidge {

// Hertz. A bare number is in hertz too.
double parse_rate(std::string_view text);

// A kB is 1,024 bytes, as on data sheets. A bare number is in bytes.
int64_t parse_bytes(std::string_view text);

// "20 %" or "0.2", in [0, 1).
double parse_share(std::string_view text);

// A length of signal: "2 s", "250 ms", "128 samples", or a bare number of samples.
struct Duration {
  double amount = 0;
  bool in_seconds = false;

  // `rate` is 0 when it is unknown, which is an error for a length in seconds.
  [[nodiscard]] int samples(double rate) const;
};
Duration parse_duration(std::string_view text);

// A time above 0. A bare number is in seconds.
double parse_seconds(const std::string& text);

}  // namespace smidge
