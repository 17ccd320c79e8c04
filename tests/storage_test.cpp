#include <gtest/gtest.h>

#include "learn/update.h"
#include "support/fake_storage.h"

namespace smidge {
namespace {

using SavedBlock = std::array<uint8_t, 70>;
constexpr uint32_t kBlockVersion = 7;

SavedBlock block_number(int number) {
  SavedBlock block;
  for (size_t i = 0; i < block.size(); ++i) block[i] = static_cast<uint8_t>(number * 37 + i * (number + 1));
  return block;
}

bool save_block(FakeStorage& storage, int number) {
  return learn::save(storage.functions(), kBlockVersion, block_number(number).data(), sizeof(SavedBlock));
}

// Block 0 if there is none.
SavedBlock restored_block(FakeStorage& storage, uint32_t version = kBlockVersion) {
  SavedBlock block = block_number(0);
  learn::restore(storage.functions(), version, block.data(), sizeof block);
  return block;
}

TEST(Storage, APowerCutAtAnyByteLeavesTheOldStateOrTheNew) {
  for (const bool is_flash : {false, true}) {
    FakeStorage before(sizeof(SavedBlock), is_flash);
    for (int number = 1; number <= 4; ++number) {
      for (int cut = 0;; ++cut) {
        FakeStorage storage = before;
        storage.bytes_left = cut;
        if (save_block(storage, number)) {
          ASSERT_GE(cut, learn::slot_bytes(sizeof(SavedBlock)));
          ASSERT_EQ(restored_block(storage), block_number(number));
          break;
        }
        const SavedBlock found = restored_block(storage);
        ASSERT_TRUE(found == block_number(number - 1) || found == block_number(number)) << cut;
        // A second cut, in the next save, must not take what the first one left.
        storage.bytes_left = cut / 2;
        ASSERT_FALSE(save_block(storage, 9));
        ASSERT_EQ(restored_block(storage), found) << cut;
      }
      ASSERT_TRUE(save_block(before, number));
    }
  }
}

TEST(Storage, AnyFlippedBitFallsBackToTheSaveBefore) {
  FakeStorage storage(sizeof(SavedBlock), false);
  ASSERT_TRUE(save_block(storage, 1) && save_block(storage, 2));
  for (uint8_t& byte : storage.slots[1]) {
    for (int bit = 0; bit < 8; ++bit) {
      byte ^= 1 << bit;
      ASSERT_EQ(restored_block(storage), block_number(1));
      byte ^= 1 << bit;
    }
  }
  EXPECT_EQ(restored_block(storage), block_number(2));
  EXPECT_EQ(restored_block(storage, kBlockVersion + 1), block_number(0));
}

TEST(Storage, NothingIsWrittenUnlessTheNewestSlotIsKnown) {
  FakeStorage storage(sizeof(SavedBlock), true);
  ASSERT_TRUE(save_block(storage, 1) && save_block(storage, 2));
  const auto slots = storage.slots;
  for (int read = 0; read < 8; ++read) {
    storage.reads_left = read;
    EXPECT_FALSE(save_block(storage, 3));
    EXPECT_EQ(storage.slots, slots);
  }
  SavedBlock block;
  storage.reads_left = 8;
  EXPECT_EQ(learn::restore(storage.functions(), kBlockVersion, block.data(), sizeof block), learn::Restored::kSpoilt);
}

TEST(WeightUpdate, RoundsBothSignsAlikeAndStopsAtTheLimit) {
  for (int32_t error = 0; error < 100; ++error)
    EXPECT_EQ(learn::updated_weight(0, error, 3, 3, 1000), -learn::updated_weight(0, -error, 3, 3, 1000));
  EXPECT_EQ(learn::updated_weight(10, 3, 4, 3, 1000), 12);
  EXPECT_EQ(learn::updated_weight(-990, 32768, -32768, 0, 1000), -1000);
}

}  // namespace
}  // namespace smidge
