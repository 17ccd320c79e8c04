#include "fleet/rollout.h"

#include <algorithm>

#include "fleet/deployment.h"

namespace smidge::fleet {

Rollout::Rollout(Twins& twins, bool has_multicast) : twins_(twins), has_multicast_(has_multicast) {
  twins.database().run("UPDATE models SET progress = 'waiting' WHERE progress = 'sending'");
}

void Rollout::hear(int64_t node, const Report& report) {
  const auto found = receivers_.find(node);
  if (!transfer_ || found == receivers_.end()) return;
  Receiver& receiver = found->second;
  if (report.status && (report.status->tried == transfer_->session().descriptor || report.status->number == number_)) {
    receivers_.erase(found);
  } else if (report.setup_refusal > 0) {
    give_up(node, "refused",
            (*report.setup_refusal & link::kNotEnoughMemory) != 0 ? "it has no room for the transfer"
                                                                  : "it cannot take such a transfer");
  } else if (phase_ == Phase::kSetup) {
    receiver.has_answered |= report.setup_refusal.has_value();
  } else if (phase_ == Phase::kStatus && report.transfer && report.transfer->missing > 0) {
    // One that misses nothing is asked again, until it says how the update ended.
    receiver.state = report.transfer;
    receiver.has_answered = true;
  }
}

std::vector<Frame> Rollout::step(double now) {
  // Even without a radio, a broker drops what comes far faster than its clients read.
  constexpr double kLeastPause = 0.0005;
  constexpr double kLongestBurst = 0.05;
  std::vector<Frame> frames;
  while (free_at_ <= now && (transfer_ || start()) && transfer_) {
    if (receivers_.empty()) pending_.clear();
    if (pending_.empty()) {
      if (phase_ != Phase::kFragments && now < patient_until_ && !have_all_answered()) break;
      twins_.database().transaction([&] { advance(); });
      continue;
    }
    const Pending next = std::move(pending_.front());
    pending_.pop_front();
    const std::string request = phase_ == Phase::kSetup ? transfer_->setup_request() : Transfer::status_request();
    frames.push_back({next.name, link::kFragmentsPort, next.fragment ? transfer_->frame(*next.fragment) : request});
    const double pause = downlink_seconds(data_rate_, frames.back().bytes.size()) * link::kDownlinkPeriod;
    free_at_ = pause > 0 ? now + pause : std::max(free_at_, now - kLongestBurst) + kLeastPause;
    // A node may have just sent a full frame, and then owes an answer and a status.
    constexpr double kToThink = 5;
    patient_until_ = free_at_ + kToThink +
                     2e-6 * link::kUplinkPeriod * link::airtime(data_rate_, link::most_payload(data_rate_), true);
  }
  return frames;
}

std::optional<double> Rollout::next_due() const {
  if (!transfer_) return std::nullopt;
  return !pending_.empty() || phase_ == Phase::kFragments || have_all_answered() ? free_at_ : patient_until_;
}

bool Rollout::have_all_answered() const {
  return std::ranges::all_of(receivers_, [](const auto& one) { return one.second.has_answered; });
}

// A refusal says that the update is bad. Silence says nothing, as long as some node has taken it.
bool Rollout::may_go_beyond_the_first(int64_t number) {
  bool has_first = false;
  bool was_taken = false;
  bool was_refused = false;
  twins_.database().run(
      "SELECT running = number, progress = 'refused' FROM installs JOIN models USING (node, place) WHERE number = ? "
      "AND goes_first",
      {number}, [&](const Row& row) {
        has_first = true;
        was_taken |= row.whole(0) != 0;
        was_refused |= row.whole(1) != 0;
      });
  return !has_first || (was_taken && !was_refused);
}

bool Rollout::start() {
  Database& database = twins_.database();
  if (!database.whole("SELECT 1 FROM models WHERE progress = 'waiting' LIMIT 1")) return false;
  database.transaction([&] {
    std::optional<std::tuple<int64_t, bool, int64_t, int64_t, std::string>> chosen;
    database.run(
        "SELECT wanted, goes_first, signed_update, data_rate, multicast, nodes.id, nodes.name, models.place, loss, "
        "attempts FROM models "
        "JOIN installs USING (node, place) JOIN nodes ON nodes.id = node JOIN deployments ON deployments.number = "
        "wanted "
        "WHERE progress = 'waiting' AND installs.number = wanted ORDER BY wanted, goes_first DESC",
        {}, [&](const Row& row) {
          const std::tuple own(row.whole(0), row.whole(1) != 0, row.whole(2), row.whole(3), row.text(4));
          if (own != chosen.value_or(own)) return;
          chosen = own;
          receivers_[row.whole(5)] = {row.text(6)};
          place_ = row.whole(7);
          loss_ = row.number(8).value_or(usual_loss(static_cast<int>(row.whole(3))));
          attempts_left_ = row.whole(9);
        });
    if (!chosen) return;
    const auto& [number, goes_first, update, data_rate, multicast] = *chosen;
    number_ = number;
    data_rate_ = static_cast<int>(data_rate);
    multicast_ = has_multicast_ ? multicast : "";
    if (!goes_first && !may_go_beyond_the_first(number)) {
      database.run(
          "UPDATE models SET progress = 'held', problem = 'the first nodes did not take it' WHERE progress = 'waiting' "
          "AND wanted = ?",
          {number_});
      receivers_.clear();
      return;
    }
    for (const auto& [node, receiver] : receivers_)
      database.run("UPDATE models SET progress = 'sending' WHERE node = ? AND place = ?", {node, place_});
    next_parity_ = transfer_.emplace(twins_.content(update), data_rate_).session().fragments;
    begin(Phase::kSetup);
  });
  return true;
}

void Rollout::give_up(int64_t node, const char* progress, const std::string& problem) {
  twins_.database().run(
      "UPDATE models SET progress = ?, problem = ? WHERE node = ? AND place = ? AND wanted = ? AND progress = "
      "'sending'",
      {std::string_view(progress), problem, node, place_, number_});
  receivers_.erase(node);
}

// The user may have cancelled some.
void Rollout::drop_finished() {
  std::erase_if(receivers_, [&](const auto& one) {
    return !twins_.database().whole(
        "SELECT 1 FROM models WHERE node = ? AND place = ? AND wanted = ? AND progress = 'sending'",
        {one.first, place_, number_});
  });
}

void Rollout::begin(Phase phase) {
  phase_ = phase;
  rounds_ = 0;
  for (auto& [node, receiver] : receivers_) receiver.has_answered = false;
  phase == Phase::kFragments ? queue_fragments() : ask();
}

void Rollout::ask() {
  ++rounds_;
  for (const auto& [node, receiver] : receivers_) {
    if (!receiver.has_answered) pending_.push_back({receiver.name});
  }
}

void Rollout::advance() {
  drop_finished();
  if (receivers_.empty() || !transfer_) return transfer_.reset();
  if (phase_ == Phase::kFragments) return begin(Phase::kStatus);
  // With three frames in ten lost each way, a node stays silent for this long once in 3,000 times.
  const int most_rounds = data_rate_ == link::kNoRadio ? 3 : 12;
  if (!have_all_answered() && rounds_ < most_rounds) return ask();
  const bool is_last = phase_ == Phase::kStatus && --attempts_left_ == 0;
  for (const auto& [node, receiver] : std::map(receivers_)) {
    if (!receiver.has_answered && (phase_ == Phase::kSetup || is_last)) {
      give_up(node, "silent", "it does not answer");
    } else if (is_last && receiver.state) {
      give_up(node, "incomplete",
              fmt::format("{}{} of {} fragments are missing, which is more than the parity made up for",
                          receiver.state->missing == 255 ? "at least " : "", receiver.state->missing,
                          transfer_->session().fragments));
    } else if (!receiver.has_answered) {
      receivers_[node].state.reset();  // it may have restarted, and lost all that it had
    }
  }
  begin(phase_ == Phase::kSetup ? Phase::kFragments : Phase::kSetup);
}

// The first time, the data and its parity. After that only more parity, unless a node has too little to build on.
void Rollout::queue_fragments() {
  if (!transfer_) return;
  const size_t fragments = transfer_->session().fragments;
  const auto queue_for = [&](const std::string& name, const std::vector<const Receiver*>& listeners) {
    bool needs_data = false;
    size_t parity = 0;
    for (const Receiver* one : listeners) {
      const TransferState state = one->state.value_or(TransferState{.lacks_room = true});
      constexpr double kLossAfterFailure = 0.4;
      const size_t missing = std::max<size_t>(state.missing, fragments - std::min<size_t>(state.received, fragments));
      needs_data |= state.lacks_room;
      parity = std::max(parity, state.lacks_room ? frames_to_send(fragments, loss_) - fragments
                                                 : frames_to_send(missing, std::max(loss_, kLossAfterFailure)));
    }
    for (size_t i = 0; needs_data && i < fragments; ++i) pending_.push_back({name, i});
    for (size_t i = 0; i < parity; ++i) pending_.push_back({name, next_parity_ + i});
    return parity;
  };
  std::vector<const Receiver*> all;
  for (const auto& [node, receiver] : receivers_) all.push_back(&receiver);
  size_t most = 0;
  if (!multicast_.empty() && all.size() > 1) {
    most = queue_for(multicast_, all);
  } else {
    for (const Receiver* one : all) most = std::max(most, queue_for(one->name, {one}));
  }
  next_parity_ += most;
}

}  // namespace smidge::fleet
