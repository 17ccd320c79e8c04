// Short programs whose cycles were counted from Arm's timing tables.
#include "base/embedded.h"
#include "device/frames.h"
#include "machine.h"
#include "support/testing.h"

namespace smidge::emulator {
namespace {

class Emulator : public InFolder {
 protected:
  // A final `bx lr` is added, and r1 can be pointed at `data`.
  CallCost run(Cpu cpu, const std::string& program, const FlashTiming& flash = {}) {
    put("link.ld", std::string(embedded_file("src/device/link.ld")));
    put("test.s", ".syntax unified; .thumb; .global go; .type go,%function; .thumb_func; go: " + program +
                      "; bx lr; .size go,.-go; .ltorg; .bss; .balign 4; data: .space 64\n");
    succeed({"arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-nostdlib", "-Wl,-e,go", "-T", at("link.ld"),
             at("test.s"), "-o", at("test.elf")});
    return Machine(parse_elf(read_file(at("test.elf"))), cpu, flash).call("go", 100'000);
  }
};

constexpr const char* kLoop = "movs r0,#50; 1: subs r0,#1; bne 1b";

TEST_F(Emulator, ChargesTakenBranchesByCore) {
  EXPECT_EQ(run(Cpu::kM0Plus, kLoop).cycles, 1 + 100 + 49 + 2);
  EXPECT_EQ(run(Cpu::kM4, kLoop).cycles, 1 + 100 + 2 * 49 + 3);
}

TEST_F(Emulator, PipelinesOnlyIndependentLoadsOnTheM4) {
  const std::string loads = "ldr r1,=data; ldr r2,[r1]; ldr r3,[r1,#4]; str r2,[r1]";
  EXPECT_EQ(run(Cpu::kM0Plus, loads).cycles, 2 + 2 + 2 + 2 + 2);
  EXPECT_EQ(run(Cpu::kM4, loads).cycles, 2 + 2 + 1 + 1 + 3);
}

TEST_F(Emulator, StallsOnAFloatResultThatIsUsedAtOnce) {
  EXPECT_EQ(run(Cpu::kM4, "vmul.f32 s0,s1,s2; vadd.f32 s3,s0,s1; vfma.f32 s4,s5,s6; vdiv.f32 s7,s1,s2").cycles,
            2 + 1 + 3 + 14 + 3);
}

TEST_F(Emulator, SeesAFrameThatComesAndGoesInOneBlock) {
  EXPECT_EQ(run(Cpu::kM0Plus, "push {r4,r5}; sub sp,#40; add sp,#40; pop {r4,r5}").stack_bytes, 48);
  EXPECT_EQ(
      run(Cpu::kM4, "push {r4-r9}; sub.w sp,sp,#1024; subw sp,sp,#1004; addw sp,sp,#2028; pop {r4-r9}").stack_bytes,
      2052);
  EXPECT_EQ(run(Cpu::kM4, "str r8,[sp,#-4]!; vpush {s16-s19}; vpop {s16-s19}; ldr r8,[sp],#4").stack_bytes, 20);
}

TEST_F(Emulator, CountsWaitsForFlash) {
  EXPECT_EQ(run(Cpu::kM0Plus, std::string("ldr r1,=data; ") + kLoop, {2}).wait_cycles, 2 * (1 + 49));
  EXPECT_EQ(run(Cpu::kM4, kLoop, {5, 1024}).wait_cycles, 5);  // its eight bytes are one line
}

TEST_F(Emulator, StopsAProgramThatMisbehaves) {
  const auto failure = [&](Cpu cpu, const char* program) { return error_of([&] { run(cpu, program); }); };
  EXPECT_THAT(failure(Cpu::kM0Plus, "smlad r0,r1,r2,r3"), HasSubstr("which this core lacks"));
  EXPECT_THAT(failure(Cpu::kM0Plus, "ldr r1,=data+2; ldr r0,[r1]"), HasSubstr("unaligned"));
  EXPECT_THAT(failure(Cpu::kM4, "movs r0,#0; ldr r0,[r0]"), AllOf(HasSubstr("bad access"), HasSubstr("in go")));
  EXPECT_THAT(failure(Cpu::kM4, "mov r0,pc; str r0,[r0]"), HasSubstr("bad access"));
  EXPECT_THAT(failure(Cpu::kM4, "1: b 1b"), HasSubstr("limit"));
}

TEST(Frames, CarryAStandardChecksumAndRefuseDamage) {
  std::string bytes = encode_frame({link::Kind::kRun, "123456789"});
  EXPECT_EQ(bytes.substr(12, 4), "\x22\x21\x4d\x72");  // as zlib has it
  const auto receive = [&] {
    size_t position = 0;
    return receive_frame([&](std::span<char> into) {
      return bytes.copy(into.data(), into.size(), std::exchange(position, position + into.size())) == into.size();
    });
  };
  EXPECT_EQ(receive().value_or(SerialFrame{}).payload, "123456789");
  bytes.back() = '0';
  EXPECT_THAT(error_of(receive), HasSubstr("damaged"));
}

}  // namespace
}  // namespace smidge::emulator
