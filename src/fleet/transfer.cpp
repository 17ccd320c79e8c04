#include "fleet/transfer.h"

#include <cmath>
#include <vector>

#include "base/bytes.h"
#include "fleet/secrets.h"

namespace smidge::fleet {

Transfer::Transfer(std::string block, int data_rate) : block_(std::move(block)) {
  constexpr uint32_t kFragmentHeader = 3;
  const uint32_t size = (link::most_payload(data_rate) - kFragmentHeader) / link::kWriteUnit * link::kWriteUnit;
  const auto bytes = static_cast<uint32_t>(block_.size());
  session_ = {divide_up(bytes, size), size, round_up(bytes, size) - bytes, checksum_of(block_)};
  block_.resize(bytes + session_.padding);
}

std::string Transfer::setup_request() const {
  constexpr char kAnyGroup = 0x0f;
  return std::string{link::kSessionSetup, kAnyGroup} + packed(static_cast<uint16_t>(session_.fragments)) +
         std::string{static_cast<char>(session_.size), 0, static_cast<char>(session_.padding)} +
         packed(session_.descriptor);
}

std::string Transfer::frame(size_t index) const {
  // A parity row draws half of the fragments, which is too few to help if there are under four.
  index %= session_.fragments < 4 ? session_.fragments : link::kHighestFragmentNumber;
  std::vector<bool> chosen(session_.fragments);
  if (index < session_.fragments) {
    chosen[index] = true;
  } else {
    link::draw_parity_row(index + 1 - session_.fragments, session_.fragments,
                          [&](uint32_t one) { chosen[one] = true; });
  }
  std::string sum(session_.size, '\0');
  for (size_t fragment = 0; fragment < chosen.size(); ++fragment) {
    for (size_t i = 0; chosen[fragment] && i < sum.size(); ++i)
      sum[i] = static_cast<char>(sum[i] ^ block_[fragment * sum.size() + i]);
  }
  return static_cast<char>(link::kDataFragment) + packed(static_cast<uint16_t>(index + 1)) + sum;
}

// Some parity repeats what a node knows, which costs about three frames. The rest is two deviations of the losses.
size_t frames_to_send(size_t needed, double loss) {
  const double wanted = static_cast<double>(needed) + 3;
  return loss == 0 ? needed : static_cast<size_t>(std::ceil((wanted + 2 * std::sqrt(wanted * loss)) / (1 - loss)));
}

double downlink_seconds(int data_rate, size_t bytes) { return link::airtime(data_rate, bytes, false) / 1e6; }

}  // namespace smidge::fleet
