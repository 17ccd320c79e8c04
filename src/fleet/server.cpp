#include "fleet/server.h"

#include <sys/file.h>

namespace smidge::fleet {
namespace {

// The broker keeps a server's messages under this name, so it must last, and be no other fleet's.
std::string identity_of(Twins& twins) {
  const Path key = twins.folder() / "signing.pub";
  if (!std::filesystem::exists(key)) twins.signing_key();
  return "smidge-" + digest_of(read_public_key(key)).substr(0, 16);
}

}  // namespace

FolderLock::FolderLock(const Path& folder, std::string_view holder) : file_(nullptr, std::fclose) {
  std::filesystem::create_directories(folder);
  file_.reset(std::fopen((folder / "lock").c_str(), "ae"));
  if (!file_) fail("cannot write in {}", folder.string());
  if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) != 0) fail("another {} is using {}", holder, folder.string());
}

Server::Server(Twins& twins, const Broker& broker, Network network)
    : twins_(twins),
      network_(std::move(network)),
      rollout_(twins, network_.kind != NetworkKind::kChirpStack),
      client_(broker, identity_of(twins), {network_.uplink_topics()}) {
  client_.wait_until_ready(10);
}

// Returns what it counts as.
const char* Server::take(const Message& message, int64_t now, std::vector<Frame>& receipts) {
  std::optional<Frame> frame;
  Report report;
  try {
    frame = network_.parse_uplink(message);
    if (!frame) return "empty";
    report = parse_report(frame->port, frame->bytes);
  } catch (const Error&) {
    return "malformed";
  }
  // Without a receipt, a node keeps its message until it has been added.
  const std::optional<int64_t> node = twins_.id_of(frame->name);
  if (!node) return "unknown";
  if (network_.kind == NetworkKind::kDirect &&
      twins_.database().whole("SELECT 1 FROM nodes WHERE id = ? AND data_rate < 0", {*node}))
    receipts.push_back({frame->name, link::kReceiptPort, packed(checksum_of(frame->bytes))});
  try {
    const int added = twins_.record(*node, *frame, report, now);
    rollout_.hear(*node, report);
    if (report.detections.empty() && !report.reading) return "control";
    return added > 0 ? "accepted" : "repeated";
  } catch (const Malformed&) {
    return "malformed";
  }
}

size_t Server::receive(double seconds, int64_t now) {
  const std::vector<Message> messages = client_.exchange(seconds);
  if (messages.empty()) return 0;
  std::vector<Frame> receipts;
  twins_.database().transaction([&] {
    std::map<const char*, int64_t> counts;
    for (const Message& message : messages) ++counts[take(message, now, receipts)];
    for (const auto& [what, count] : counts) twins_.count(what, count);
  });
  for (const Frame& receipt : receipts) client_.publish(network_.downlink(receipt), false);
  client_.flush();
  return messages.size();
}

size_t Server::send(double now) {
  if (!client_.is_ready()) return 0;
  const std::vector<Frame> frames = rollout_.step(now);
  for (const Frame& frame : frames) client_.publish(network_.downlink(frame), false);
  client_.flush();
  return frames.size();
}

}  // namespace smidge::fleet
