#include "fleet/secrets.h"

#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "link/protocol.h"

namespace smidge::fleet {
namespace {

constexpr size_t kKeyBytes = 32;
constexpr std::string_view kSecretHeading = "smidge secret 1";
constexpr std::string_view kPublicHeading = "smidge public key 1";

unsigned char* writable(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

void start_sodium() {
  if (sodium_init() < 0) fail("libsodium cannot start");
}

std::string read_key(const Path& file, std::string_view heading) {
  const std::vector<std::string> lines = split(read_file(file, 1000), "\r\n");
  std::string key(kKeyBytes, '\0');
  size_t length = 0;
  if (lines.size() != 2 || lines[0] != heading ||
      sodium_hex2bin(writable(key), key.size(), lines[1].data(), lines[1].size(), nullptr, &length, nullptr) != 0 ||
      length != kKeyBytes) {
    fail("{} is damaged, or another kind of file: it must start with the line '{}'", file.string(), heading);
  }
  return key;
}

// It is private from its first byte, and gets its name only if no other process was quicker.
void make_secret(const Path& file) {
  const std::string seed = random_bytes(kKeyBytes);
  const std::string text = fmt::format("{}\n{}\n", kSecretHeading, to_hex(seed));
  std::string draft = file.string() + ".XXXXXX";
  const int descriptor = mkstemp(draft.data());
  const bool is_made = descriptor >= 0 && write(descriptor, text.data(), text.size()) == std::ssize(text) &&
                       fsync(descriptor) == 0 && (::link(draft.c_str(), file.c_str()) == 0 || errno == EEXIST);
  const int error = errno;
  close(descriptor);
  unlink(draft.c_str());
  if (!is_made) fail("cannot write {}: {}", file.string(), std::strerror(error));
}

}  // namespace

uint32_t checksum_of(std::string_view bytes) { return link::crc32(span_of(bytes).bytes, span_of(bytes).count); }

std::string private_seed(const Path& file) {
  namespace fs = std::filesystem;
  start_sodium();
  if (!fs::exists(file)) make_secret(file);
  if ((fs::status(file).permissions() & (fs::perms::group_all | fs::perms::others_all)) != fs::perms::none)
    fail("{0} is open to other users; run chmod 600 on it", file.string());
  return read_key(file, kSecretHeading);
}

SigningKey::SigningKey(std::string_view seed)
    : public_(crypto_sign_PUBLICKEYBYTES, '\0'), secret_(crypto_sign_SECRETKEYBYTES, '\0') {
  start_sodium();
  crypto_sign_seed_keypair(writable(public_), writable(secret_), span_of(seed).bytes);
}

SigningKey::~SigningKey() { sodium_memzero(secret_.data(), secret_.size()); }

std::string SigningKey::sign(std::string_view message) const {
  std::string signature(crypto_sign_BYTES, '\0');
  crypto_sign_detached(writable(signature), nullptr, span_of(message).bytes, message.size(), span_of(secret_).bytes);
  return signature;
}

bool is_signed_by(std::string_view public_key, const link::Span& message, const uint8_t* signature) {
  start_sodium();
  return public_key.size() == crypto_sign_PUBLICKEYBYTES &&
         crypto_sign_verify_detached(signature, message.bytes, message.count, span_of(public_key).bytes) == 0;
}

std::string public_key_text(std::string_view public_key) {
  return fmt::format("{}\n{}\n", kPublicHeading, to_hex(public_key));
}
std::string read_public_key(const Path& file) { return read_key(file, kPublicHeading); }

std::string random_bytes(size_t count) {
  start_sodium();
  std::string bytes(count, '\0');
  randombytes_buf(bytes.data(), count);
  return bytes;
}

std::string digest_of(std::string_view bytes) {
  start_sodium();
  std::string digest(crypto_generichash_BYTES, '\0');
  crypto_generichash(writable(digest), digest.size(), span_of(bytes).bytes, bytes.size(), nullptr, 0);
  return to_hex(digest);
}

std::string to_hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(span_of(bytes).bytes, span_of(bytes).bytes + bytes.size(), ""));
}

std::string to_base64(std::string_view bytes) {
  std::string text(sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  sodium_bin2base64(text.data(), text.size(), span_of(bytes).bytes, bytes.size(), sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  size_t length = 0;
  if (sodium_base642bin(writable(bytes), bytes.size(), text.data(), text.size(), nullptr, &length, nullptr,
                        sodium_base64_VARIANT_ORIGINAL) != 0)
    fail("it is not base64");
  return bytes.substr(0, length);
}

}  // namespace smidge::fleet
