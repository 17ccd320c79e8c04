#include "fleet/linux_node.h"

#include <algorithm>
#include <cmath>

#include "data/clips.h"
#include "data/clock_time.h"
#include "data/wav.h"

namespace smidge::fleet {
namespace {

constexpr int kNodeStateVersion = 1;
constexpr const char* kNodeSchema = R"(
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, port INTEGER, bytes BLOB, checksum INTEGER);
CREATE INDEX outbox_by_checksum ON outbox (checksum);
CREATE TABLE updates (place INTEGER PRIMARY KEY, started_with TEXT, side INTEGER, slot BLOB);
)";

constexpr double kLongestClip = 70;  // seconds

}  // namespace

LinuxNode::LinuxNode(LinuxNodeSettings settings)
    : settings_(std::move(settings)),
      lock_(settings_.state, "node"),
      state_(settings_.state / "node.sqlite", kNodeStateVersion, kNodeSchema),
      layout_(Hardware().layout(settings_.models.size())),
      board_(layout_, settings_.public_key,
             [this](uint8_t port, std::string_view bytes) {
               // An answer about a transfer is of no use later, and the server asks again.
               if (port == link::kFragmentsPort) {
                 client_.publish(settings_.network.uplink({settings_.name, port, std::string(bytes)}), false);
               } else {
                 state_.run("INSERT INTO outbox (port, bytes, checksum) VALUES (?, ?, ?)",
                            {int64_t{port}, Blob{bytes}, checksum_of(bytes)});
               }
               return true;
             }),
      node_(programmed_board(), {layout_, link::kNoRadio, 0}),
      client_(settings_.broker, "",
              {settings_.network.downlink_topics(settings_.name), settings_.network.downlink_topics(kEveryNode)}),
      listeners_(layout_.models),
      numbers_(layout_.models) {
  for (uint32_t place = 0; place < layout_.models; ++place) {
    listen_with(place);
    within(settings_.models[place].string(),
           [&] { check_same_samples(first_model(), listeners_[place]->model(), {}); });
  }
  if (!settings_.clips.empty()) check_writable(settings_.clips);
  queue_reports();
}

// An update counts as long as the node is still given the model that it started with.
MemoryBoard& LinuxNode::programmed_board() {
  for (uint32_t place = 0; place < layout_.models; ++place) {
    const NodeModel given = read_node_model(settings_.models[place]);
    const std::string digest = digest_of(given.file);
    board_.program(layout_.slot(place, 0).offset, slot_content(0, image_for(given, {}, 0)));
    state_.run(
        "INSERT INTO updates (place, started_with) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET started_with = ?2, slot = "
        "NULL WHERE started_with != ?2",
        {place, digest});
    state_.run("SELECT side, slot FROM updates WHERE place = ? AND slot NOT NULL", {place}, [&](const Row& row) {
      board_.program(layout_.slot(place, row.whole(0) & 1).offset, row.text(1).substr(0, layout_.slot_bytes));
    });
  }
  return board_;
}

void LinuxNode::listen_with(uint32_t place) {
  const auto on_detection = [this, place](const link::Detection& detection) {
    ++reports_;
    node_.report(detection, place);
    queue_reports();
    if (!settings_.clips.empty()) keep_clip(detection, listeners_[place]->model().signal);
  };
  const auto on_reading = [this, place](const link::Reading& reading) {
    ++reports_;
    node_.report(reading, place);
    queue_reports();
  };
  const link::Running& running = node_.running(place);
  numbers_[place] = running.number;
  listeners_[place] = std::make_unique<Listener>(NodeModel(std::string(text_of(running.image))), Hardware(),
                                                 Listener::Reporter{on_detection, on_reading});
  listeners_[place]->resume_at(heard_until_);
}

void LinuxNode::queue_reports() {
  while (node_.tick(0)) {
  }
}

void LinuxNode::hear(const SampleBlock& block) {
  const size_t channels = first_model().model.graph.input().channels();
  const double rate = first_model().signal.rate;
  if (block.resumes_at) {
    for (const auto& listener : listeners_) listener->resume_at(*block.resumes_at);
    recent_.clear();
    heard_until_ = *block.resumes_at;
  }
  heard_until_ += static_cast<double>(block.samples.size()) / static_cast<double>(channels) / rate;
  if (!settings_.clips.empty()) {
    const size_t kept = static_cast<size_t>(kLongestClip * rate) * channels;
    if (recent_.size() > kept) recent_.erase(recent_.begin(), recent_.end() - static_cast<ptrdiff_t>(kept));
    recent_.insert(recent_.end(), block.samples.begin(), block.samples.end());
  }
  for (const auto& listener : listeners_) listener->add(block.samples);
}

void LinuxNode::finish_hearing() {
  for (const auto& listener : listeners_) listener->finish();
}

// The queue must not lose its room to clips.
void LinuxNode::keep_clip(const link::Detection& detection, const Signal& signal) {
  constexpr uintmax_t kLeastFree = 200 << 20;
  std::filesystem::create_directories(settings_.clips);
  if (std::filesystem::space(settings_.clips).available < kLeastFree) return;
  const int channels = first_model().model.graph.input().channels();
  const auto at = [&](double time) {
    const ptrdiff_t back = std::lround((heard_until_ - time) * signal.rate) * channels;
    return recent_.end() - std::clamp<ptrdiff_t>(back, 0, std::ssize(recent_));
  };
  const Recording sound{.channels = channels,
                        .samples = {at(detection.time - 1.0), at(detection.time + detection.seconds + 1.0)},
                        .rate = signal.rate};
  const TemporaryFolder folder;
  std::string time = ClockTime{static_cast<double>(detection.time), 0}.text().substr(0, 19);
  std::erase_if(time, [](char letter) { return letter == '-' || letter == ':'; });
  const Path file = folder.path() / fmt::format("{}_{}.wav", settings_.name, time);
  write_file(file, wav_of(sound));
  ClipFolder(settings_.clips)
      .save(file, 0, static_cast<double>(sound.length()) / signal.rate, signal.labels[detection.label]);
}

// The new model is on disk before the status that tells of it is queued.
void LinuxNode::take_update() {
  for (uint32_t place = 0; place < layout_.models; ++place) {
    const link::Running& running = node_.running(place);
    if (running.number == numbers_[place]) continue;
    const std::string slot = slot_content(running.number, text_of(running.image));
    state_.run("UPDATE updates SET side = ?, slot = ? WHERE place = ?", {running.side, Blob{slot}, place});
    listen_with(place);
  }
}

void LinuxNode::talk(double seconds) {
  const std::vector<Message> messages = client_.exchange(seconds);
  std::vector<uint32_t> receipts;
  for (const Message& message : messages) {
    const link::Span bytes = span_of(message.payload);
    if (message.topic.ends_with(fmt::format("/down/{}", link::kReceiptPort)) && bytes.count == sizeof(uint32_t))
      receipts.push_back(link::load<uint32_t>(bytes.bytes));
    if (!message.topic.ends_with(fmt::format("/down/{}", link::kFragmentsPort))) continue;
    // What is still open was heard by the model that runs now, and must be reported under its number.
    if (node_.is_one_fragment_short()) finish_hearing();
    if (node_.receive(link::kFragmentsPort, bytes.bytes, bytes.count)) take_update();
    queue_reports();
  }
  if (!receipts.empty()) {
    state_.transaction([&] {
      for (const uint32_t checksum : receipts)
        state_.run("DELETE FROM outbox WHERE id = (SELECT min(id) FROM outbox WHERE checksum = ?) AND id <= ?",
                   {checksum, sent_through_});
    });
  }
  send_queued();
  client_.flush();
}

// In order, a few at a time, and from the start again if receipts stay away.
void LinuxNode::send_queued() {
  constexpr double kPatience = 3;
  constexpr int64_t kMostUnconfirmed = 64;
  if (!client_.is_ready() || steady_seconds() > resend_at_) sent_through_ = 0;
  if (!client_.is_ready()) return;
  state_.run("SELECT id, port, bytes FROM (SELECT * FROM outbox ORDER BY id LIMIT ?) WHERE id > ?",
             {kMostUnconfirmed, sent_through_}, [&](const Row& row) {
               client_.publish(
                   settings_.network.uplink({settings_.name, static_cast<uint8_t>(row.whole(1)), row.text(2)}), false);
               if (sent_through_ == 0) resend_at_ = steady_seconds() + kPatience;
               sent_through_ = row.whole(0);
             });
}

}  // namespace smidge::fleet
