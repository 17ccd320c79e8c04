// A fleet's keys and passwords. All cryptography is libsodium's.
#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "link/patch.h"

namespace smidge::fleet {

inline link::Span span_of(std::string_view bytes) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<uint32_t>(bytes.size())};
}
inline std::string_view text_of(const link::Span& span) {
  return {reinterpret_cast<const char*>(span.bytes), span.count};
}
template <class Plain>
std::string packed(const Plain& value) {
  return std::string(text_of({link::bytes_of(value), sizeof value}));
}
uint32_t checksum_of(std::string_view bytes);

// The 32 random bytes that a file holds as hexadecimal, after a line that names its format. If there is no such file it
// is made, readable by its owner only. One that others can read is refused.
std::string private_seed(const Path& file);

class SigningKey {
 public:
  explicit SigningKey(std::string_view seed);
  SigningKey(const SigningKey&) = delete;
  SigningKey& operator=(const SigningKey&) = delete;
  ~SigningKey();

  [[nodiscard]] const std::string& public_key() const { return public_; }
  [[nodiscard]] std::string sign(std::string_view message) const;

 private:
  std::string public_;
  std::string secret_;
};

bool is_signed_by(std::string_view public_key, const link::Span& message, const uint8_t* signature);

// The file form of a public key.
std::string public_key_text(std::string_view public_key);
std::string read_public_key(const Path& file);

std::string random_bytes(size_t count);

// Two contents with the same digest are the same.
std::string digest_of(std::string_view bytes);
std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
// Fails if it is not base64.
std::string from_base64(std::string_view text);

}  // namespace smidge::fleet
