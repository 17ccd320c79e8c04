#include "fleet/uplinks.h"

#include <array>
#include <cstring>

#include "base/error.h"
#include "fleet/secrets.h"
#include "link/fragments.h"

namespace smidge::fleet {
namespace {

template <class Plain>
Plain unpacked(std::string_view bytes) {
  Plain value{};
  std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

void read_answers(std::string_view bytes, Report& report) {
  constexpr std::array<size_t, 4> kLengths = {3, 5, 2, 2};
  while (!bytes.empty()) {
    const uint8_t* answer = span_of(bytes).bytes;
    if (answer[0] >= kLengths.size() || bytes.size() < kLengths[answer[0]]) fail("it is no answer of TS004");
    if (answer[0] == link::kSessionSetup) report.setup_refusal = answer[1] & 15;
    if (answer[0] == link::kSessionStatus)
      report.transfer = {link::load<uint16_t>(answer + 1) & link::kHighestFragmentNumber, answer[3],
                         (answer[4] & 1) != 0};
    bytes.remove_prefix(kLengths[answer[0]]);
  }
}

}  // namespace

Report parse_report(uint8_t port, std::string_view bytes) {
  if (bytes.empty() || bytes.size() > link::kMostPayload) fail("it has {} bytes", bytes.size());
  Report report;
  if (port == link::kDetectionsPort) {
    for (; bytes.size() >= sizeof(link::Detection); bytes.remove_prefix(sizeof(link::Detection))) {
      if (report.detections.emplace_back(unpacked<link::Detection>(bytes)).confidence > 100)
        fail("a confidence is over 100 %");
    }
    if (!bytes.empty()) fail("it ends within a detection");
  } else if (port == link::kReadingPort) {
    const link::Reading& reading = report.reading.emplace(unpacked<link::Reading>(bytes));
    if (reading.count == 0 || reading.count > link::kMostValues || reading.bytes() != bytes.size())
      fail("it is no reading");
  } else if (port == link::kStatusPort) {
    const link::Status& status = report.status.emplace(unpacked<link::Status>(bytes));
    if (bytes.size() != sizeof status || status.model >= link::kMostModels || status.outcome > link::kLastOutcome)
      fail("it is no status");
  } else if (port == link::kFragmentsPort) {
    read_answers(bytes, report);
  } else {
    fail("nothing is known of port {}", port);
  }
  return report;
}

const char* reason_of(link::Outcome outcome) {
  using enum link::Outcome;
  switch (outcome) {
    case kDamaged: return "the update came damaged";
    case kBadSignature: return "the update is not signed with the node's key";
    case kUnknownFormat: return "the node does not know the update's format";
    case kWrongBoard: return "the update is for another board";
    case kReplayed: return "the update is no newer than its own";
    case kOtherBase: return "the update starts from another model than the node's";
    case kTooLarge: return "the model is too large for its slot";
    case kBadPatch: return "the patch does not give the model";
    case kFlashFailed: return "its flash failed";
    case kSelfTestFailed: return "the model failed its self-test, or needs more RAM than the node lends it";
    case kNone:
    case kInstalled: break;
  }
  return "";
}

}  // namespace smidge::fleet
