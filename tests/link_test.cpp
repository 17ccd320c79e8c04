// The code that a node runs: airtime, reports, fragments, patches and updates.
#include "fleet/emulated_node.h"
#include "fleet/memory_board.h"
#include "fleet/patch_writer.h"
#include "fleet/transfer.h"
#include "fleet/uplinks.h"
#include "link/node.h"
#include "support/graphs.h"
#include "support/hostile_frames.h"
#include "support/properties.h"
#include "support/testing.h"

namespace smidge::fleet {
namespace {

using link::Outcome;

TEST(Airtime, MatchesTheFormulasCheckValues) {
  EXPECT_EQ(link::airtime(5, 10, true), 61'696);
  EXPECT_EQ(link::airtime(3, 10, true), 205'824);
  EXPECT_EQ(link::airtime(0, 51, true), 2'793'472);
  EXPECT_EQ(link::airtime(5, 10, false), 56'576);
  EXPECT_EQ(link::airtime(6, 10, true), 30'848);
}

TEST(Parity, RowsAreThoseOfVersion1) {
  const auto row = [](uint32_t number) {
    std::set<uint32_t> chosen;
    link::draw_parity_row(number, 10, [&](uint32_t one) { chosen.insert(one); });
    return chosen;
  };
  EXPECT_THAT(row(1), ElementsAre(2, 5));
  EXPECT_THAT(row(2), ElementsAre(0, 2, 4, 5, 9));
}

std::string random_bytes(size_t count, Random& random, int kinds = 256) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.below(kinds));
  return bytes;
}

RC_GTEST_PROP(Patches, TurnAnyImageIntoAnyOther, (uint64_t seed)) {
  Random random(seed);
  const std::string before = random_bytes(random.below(3000), random, random.between(1, 256));
  std::string after = before;
  for (int edits = random.between(0, 12); edits > 0; --edits) {
    const std::string piece = random.below(2) == 0 ? random_bytes(random.below(200), random)
                                                   : after.substr(random.below(after.size() + 1), 300);
    after.replace(random.below(after.size() + 1), random.below(200), piece);
  }
  MemoryBoard board({0, 4096, 4096, 0}, "", {});
  const std::string patch = make_patch(before, after);
  RC_ASSERT(link::apply_patch(board, span_of(patch), span_of(before), 0, after.size()) == link::Patched::kWhole);
  RC_ASSERT(text_of({board.flash(), static_cast<uint32_t>(after.size())}) == after);
  RC_ASSERT(make_patch(before, before).size() < 12U);
}

struct PowerCut {};

// Its power fails within a chosen operation, which then leaves half of its work, and noise.
class FailingBoard : public MemoryBoard {
 public:
  using MemoryBoard::MemoryBoard;
  int operations_left = INT32_MAX;

  bool erase(uint32_t offset) {
    if (operations_left-- > 0) return MemoryBoard::erase(offset);
    program(offset + 40, std::string(100, '\x7b'));
    throw PowerCut();
  }
  bool write(uint32_t offset, const uint8_t* bytes, uint32_t count) {
    if (operations_left-- > 0) return MemoryBoard::write(offset, bytes, count);
    program(offset, std::string(text_of({bytes, count / 2})) + "\x55");
    throw PowerCut();
  }
  static bool self_test(const link::Span& image, uint32_t seed, uint32_t& checksum) {
    return checksum = seed + image.count, true;
  }
};

class Updates : public testing::Test {
 protected:
  static constexpr link::Layout kLayout = {77, 8192, 256, 1};
  using Node = link::Node<FailingBoard, 100>;

  void SetUp() override { start_afresh(); }

  void start_afresh() {
    board_.emplace(kLayout, key_.public_key(), [this](uint8_t port, std::string_view bytes) {
      return heard_.push_back(parse_report(port, bytes)), true;
    });
    board_->program(0, slot_content(3, old_));
    restart();
  }
  void restart() { node_.emplace(*board_, link::NodeSettings{kLayout, link::kNoRadio, 0}); }

  [[nodiscard]] link::Manifest manifest(uint32_t number = 4, uint8_t side = 1) const {
    return {.side = side,
            .board = kLayout.board,
            .number = number,
            .seed = 1,
            .test_checksum = static_cast<uint32_t>(1 + new_.size())};
  }
  [[nodiscard]] std::string good_update() const { return signed_update(key_, manifest(), old_, new_); }

  void give(const std::string& frame) {
    node_->receive(link::kFragmentsPort, span_of(frame).bytes, frame.size());
    while (node_->tick(0)) {
    }
  }
  void send(const Transfer& transfer, size_t first, size_t count, double loss) {
    give(transfer.setup_request());
    for (size_t i = first; i < first + count; ++i) {
      if (random_.uniform() >= loss) give(transfer.frame(i));
    }
  }
  TransferState state() {
    heard_.clear();
    give(Transfer::status_request());
    return heard_.at(0).transfer.value_or(TransferState{.missing = 999});
  }
  Outcome outcome_of(const std::string& update) {
    const Transfer transfer(update, 0);
    send(transfer, 0, transfer.session().fragments, 0);
    return heard_.back().status.value_or(link::Status{}).outcome;
  }
  std::string_view running() { return text_of(node_->running().image); }

  Random random_{1};
  SigningKey key_{std::string(32, 's')};
  std::string old_ = random_bytes(2000, random_);
  std::string new_ = old_.substr(300, 900) + random_bytes(1500, random_) + old_.substr(0, 333);
  std::vector<Report> heard_;
  std::optional<FailingBoard> board_;
  std::optional<Node> node_;
};

TEST_F(Updates, WithoutLossNeedNoParityAndMissNothing) {
  EXPECT_EQ(outcome_of(good_update()), Outcome::kInstalled);
  EXPECT_EQ(state().missing, 0);
  restart();
  EXPECT_EQ(running(), new_);
  EXPECT_EQ(node_->running().number, 4);
}

TEST_F(Updates, NearlyAlwaysCompleteAtOnceWithThreeFramesInTenLost) {
  const Transfer transfer(good_update(), 0);
  int completed = 0;
  for (int trial = 0; trial < 100; ++trial) {
    start_afresh();
    send(transfer, 0, frames_to_send(transfer.session().fragments, 0.3), 0.3);
    completed += running() == new_ ? 1 : 0;
    EXPECT_EQ(running() == new_, state().missing == 0);
  }
  EXPECT_GE(completed, 92);
}

TEST_F(Updates, WithTooMuchLossSaySoAndASecondAttemptWorks) {
  const Transfer transfer(good_update(), 0);
  const size_t frames = frames_to_send(transfer.session().fragments, 0.1);
  send(transfer, 0, frames, 0.6);
  EXPECT_GT(state().missing, 5);
  EXPECT_EQ(running(), old_);
  send(transfer, 0, frames + 10, 0.2);
  EXPECT_EQ(running(), new_);
}

TEST_F(Updates, OfOneFragmentTooManyAreRefusedAtSetup) {
  for (const auto& [data_rate, most] : {std::pair(0, 100 * 48), std::pair(5, 8192 / 216 * 216)}) {
    for (const int extra : {0, 1}) {
      heard_.clear();
      give(Transfer(std::string(most + extra, 'x'), data_rate).setup_request());
      EXPECT_EQ(heard_.at(0).setup_refusal, extra * link::kNotEnoughMemory);
    }
  }
}

TEST_F(Updates, ThatAreAlteredReplayedOrForAnotherBoardAreRefused) {
  const std::string good = good_update();
  for (size_t at = 0; at < good.size(); at += at < 100 ? 3 : 97) {
    std::string altered = good;
    altered[at] ^= 1;
    EXPECT_EQ(outcome_of(altered), Outcome::kBadSignature) << at;
  }
  EXPECT_EQ(outcome_of(good.substr(0, 50)), Outcome::kBadSignature);
  EXPECT_EQ(outcome_of(signed_update(SigningKey(std::string(32, 'x')), manifest(), old_, new_)),
            Outcome::kBadSignature);
  EXPECT_EQ(outcome_of(signed_update(key_, manifest(3), old_, new_)), Outcome::kReplayed);
  EXPECT_EQ(outcome_of(signed_update(key_, manifest(4, 0), old_, new_)), Outcome::kOtherBase);
  EXPECT_EQ(outcome_of(signed_update(key_, manifest(), new_, new_)), Outcome::kOtherBase);
  EXPECT_EQ(outcome_of(signed_update(key_, manifest(), old_, std::string(8192, 'x'))), Outcome::kTooLarge);
  EXPECT_EQ(outcome_of(signed_update(key_, manifest(), old_, new_ + "x")), Outcome::kSelfTestFailed);
  link::Manifest elsewhere = manifest();
  ++elsewhere.board;
  EXPECT_EQ(outcome_of(signed_update(key_, elsewhere, old_, new_)), Outcome::kWrongBoard);
  restart();
  EXPECT_EQ(running(), old_);
  EXPECT_EQ(outcome_of(good), Outcome::kInstalled);
  EXPECT_EQ(outcome_of(good), Outcome::kReplayed);
}

// The second update overwrites a slot that holds a whole, older model.
TEST_F(Updates, SurviveAPowerCutAtEveryFlashOperation) {
  const std::string newer = new_.substr(1500) + random_bytes(1500, random_);
  const std::string first = good_update();
  const Transfer second(signed_update(key_, manifest(5, 0), new_, newer), 0);
  int cuts = 0;
  for (bool was_cut = true; was_cut; ++cuts) {
    start_afresh();
    ASSERT_EQ(outcome_of(first), Outcome::kInstalled);
    board_->operations_left = cuts;
    random_ = Random(2);
    try {
      send(second, 0, 100, 0.2);
      was_cut = false;
    } catch (const PowerCut&) {
      was_cut = true;
    }
    board_->operations_left = INT32_MAX;
    restart();
    ASSERT_EQ(running(), was_cut ? new_ : newer) << cuts;
    send(second, 0, second.session().fragments, 0);
    ASSERT_EQ(running(), newer) << cuts;
  }
  EXPECT_GT(cuts, 100);
}

TEST(NodeReports, ShareFramesAndKeepToTheDutyCycle) {
  constexpr link::Layout kNoSlots = {0, 0, 1, 0};
  std::vector<size_t> counts;
  double airtime = 0;
  MemoryBoard board(kNoSlots, "", [&](uint8_t port, std::string_view bytes) {
    airtime += link::airtime(0, bytes.size(), true) / 1e6;
    return counts.push_back(parse_report(port, bytes).detections.size()), true;
  });
  link::Node<MemoryBoard, 1> node(board, {kNoSlots, 0, 60});
  for (uint32_t now = 1000; now < 11'000; ++now) {
    if (now % 5 == 0 && now < 9000) node.report(link::Detection{now, 1, 90, 1, 0});
    node.tick(now);
  }
  EXPECT_THAT(counts, testing::Each(6));
  EXPECT_THAT(airtime, AllOf(testing::Gt(95), testing::Lt(103)));
}

TEST(NodeReports, OfAReadingFollowItsChanges) {
  link::ChangeGate gate(2000, 10);
  std::vector<int32_t> sent;
  for (const int32_t value : {5000, 5000, 6000, 7100, 100'000, 109'000, 111'000}) {
    if (gate.passes(value)) sent.push_back(value);
  }
  EXPECT_THAT(sent, ElementsAre(5000, 7100, 100'000, 111'000));
}

RC_GTEST_PROP(NodeReports, CoverEveryWindowAndNeverShareATime, (uint64_t seed)) {
  Random random(seed);
  const double hop = random.uniform(0.1, 3);
  const double share = random.uniform();
  link::OpenDetection open;
  std::vector<link::Detection> reported;
  const auto report = [&](const link::Detection& one) { reported.push_back(one); };
  std::vector<uint32_t> found;
  for (int window = 0; window < 400; ++window) {
    const auto end = static_cast<uint32_t>(std::ceil((window + 2) * hop));
    const bool is_found = random.uniform() < share;
    open.hear(static_cast<uint32_t>(window * hop), end, 0, is_found ? 50 : 0, report);
    if (is_found) found.push_back(end);
  }
  open.close(report);
  for (size_t i = 1; i < reported.size(); ++i) RC_ASSERT(reported[i].time > reported[i - 1].time);
  for (const uint32_t end : found)
    RC_ASSERT(std::ranges::any_of(
        reported, [&](const link::Detection& one) { return one.time < end && end <= one.time + one.seconds; }));
}

TEST(FleetDecoders, SurviveDamagedInput) {
  Random random(1);
  for (const std::string& seed : frame_seeds()) {
    EXPECT_TRUE(try_frames(seed)) << int{seed[0]};
    for (int trial = 0; trial < 500; ++trial) {
      std::string damaged = seed.substr(0, trial % 5 == 0 ? 2 + random.below(seed.size()) : seed.size());
      for (int changes = random.between(1, 3); changes > 0; --changes)
        damaged[1 + random.below(damaged.size() - 1)] = static_cast<char>(random.next());
      try_frames(damaged);
    }
  }
}

TEST(EmulatedNodes, TakeAModelOfAnotherShapeWithLittleRam) {
  const auto model_of = [](const std::vector<std::string>& layers, int window) {
    Model model = signal_model(layers, window, 2, 8);
    model.signal.emplace(model.signal.value_or(Signal{})).rate = 100;
    return NodeModel(serialize_model(model));
  };
  const NodeModel before = model_of({"conv 8 3 relu", "mean"}, 16);
  const NodeModel after = model_of({"conv 12 5 relu", "gru 6"}, 24);
  const Hardware hardware{"nucleo-g0b1re", kEmulatedSlotsAddress, 32 << 10};
  const SigningKey key(std::string(32, 's'));
  const std::string old_image = image_for(before, hardware, 0);
  EmulatedNode node(node_firmware(hardware, 2, key.public_key()), hardware, slot_content(0, old_image));
  const std::string new_image = image_for(after, hardware, 1);
  const auto deliver = [&](const SigningKey& signer, uint32_t test_checksum) {
    const link::Manifest manifest{
        .side = 1, .board = hardware.layout().board, .number = 1, .seed = 9, .test_checksum = test_checksum};
    const Transfer transfer(signed_update(signer, manifest, old_image, new_image), 2);
    node.receive(link::kFragmentsPort, transfer.setup_request());
    for (size_t i = 0; i < size_t{2} * transfer.session().fragments; i += i % 4 == 0 ? 2 : 1)
      node.receive(link::kFragmentsPort, transfer.frame(i));
    node.restart();
    return node.running_number();
  };
  const uint32_t right = self_test_of(after.model, 9);
  EXPECT_EQ(deliver(SigningKey(std::string(32, 'x')), right), 0);
  EXPECT_EQ(deliver(key, right + 1), 0);
  EXPECT_EQ(deliver(key, right), 1);
  RecordProperty("stack_bytes", static_cast<int>(node.most_stack_bytes()));
  EXPECT_LT(node.most_stack_bytes(), 2000);
}

}  // namespace
}  // namespace smidge::fleet
