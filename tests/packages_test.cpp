// Each package is built in an empty folder. Debian has no Arduino core for ARM, PlatformIO or Zephyr, so their few
// functions are stood in for.
#include "support/commands.h"
#include "support/graphs.h"

namespace smidge {
namespace {

class Packages : public InFolder {
 protected:
  void SetUp() override {
    put("model.smidge",
        serialize_model(signal_model({"conv 4 3 relu", "mean"}, 16, 2, 8, {"%n @name@", "%n @name@ too"})));
    put("include/Arduino.h",
        "struct { void begin(long) {} void print(const char*) {} void println(long) {} } Serial;\n"
        "inline unsigned long micros() { return 0; }\n");
    put("sketch.cpp", "#include \"examples/feed/feed.ino\"\nint main() { setup(); loop(); }\n");
  }

  void pack(const std::string& package, const std::string& core, const Path& model = "model.smidge") {
    json_of({"compile", at(model), "--core", core, "--name", "pump", "--package", package, "-o", at("out")});
  }
  void cmake(const Path& source) {
    succeed({"cmake", "-S", at(source), "-B", at("build"), "-G", "Ninja", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"});
    succeed({"cmake", "--build", at("build")});
  }
};

TEST_F(Packages, CMakesExampleRunsAStreamOrAWholeModel) {
  pack("cmake", "portable");
  cmake("out");
  EXPECT_THAT(succeed({at("build/pump_example")}), testing::StartsWith("%n @name@"));
  Model whole = parse_model(read_file(at("model.smidge")));
  whole.signal.reset();
  pack("cmake", "portable", put("whole.smidge", serialize_model(whole)));
  cmake("out");
  EXPECT_THAT(succeed({at("build/pump_example")}), testing::StartsWith("first output"));
}

TEST_F(Packages, ArduinosSketchLinksAsCpp11WithEitherFloatAbi) {
  pack("arduino", "m4");
  EXPECT_THAT(read_file(at("out/library.properties")),
              AllOf(HasSubstr("precompiled=full\n"), HasSubstr("includes=pump.h\n")));
  for (const std::string abi : {"hard", "softfp"}) {
    succeed({"arm-none-eabi-gcc",
             "-std=gnu++11",
             "-mcpu=cortex-m4",
             "-mfpu=fpv4-sp-d16",
             "-mfloat-abi=" + abi,
             "-Wall",
             "-Werror",
             "-fno-exceptions",
             "--specs=nosys.specs",
             "-I",
             at("include"),
             "-I",
             at("out"),
             "-I",
             at("out/src"),
             at("sketch.cpp"),
             "-L",
             at("out/src/cortex-m4/fpv4-sp-d16-" + abi),
             "-lsmidge_pump",
             "-o",
             at("sketch.elf")});
  }
  EXPECT_THAT(failure_of({"compile", at("model.smidge"), "--core", "m0plus", "--package", "arduino", "-o", at("out")}),
              HasSubstr("left from another build"));
}

TEST_F(Packages, PlatformIosLibraryBuildsWithTheFlagsOfItsManifest) {
  pack("platformio", "m0plus");
  const nlohmann::json manifest = nlohmann::json::parse(read_file(at("out/library.json")));
  EXPECT_EQ(manifest["name"], "smidge_pump");
  succeed({"arm-none-eabi-gcc", manifest["build"]["flags"][0], "-mcpu=cortex-m0plus", "-Os", "-fno-exceptions",
           "--specs=nosys.specs", "-I", at("include"), "-I", at("out"), "-I", at("out/include"), at("sketch.cpp"),
           at("out/src/pump.cpp"), "-o", at("sketch.elf")});
}

TEST_F(Packages, ZephyrsSampleFindsItsModuleAndTurnsItOn) {
  pack("zephyr", "portable");
  put("zephyr/zephyr/kernel.h", R"(#include <stdio.h>
#include <stdlib.h>
#define printk(...) (printf(__VA_ARGS__), exit(0))
#define k_uptime_ticks() 0
#define k_ticks_to_ns_floor64(ticks) (ticks)
#define K_TIMEOUT_ABS_NS(time) (time)
#define k_sleep(time) (void)(time)
)");
  put("zephyr/ZephyrConfig.cmake", R"(enable_language(C CXX)
set(CMAKE_CXX_STANDARD 17)
add_executable(app)
target_include_directories(app PRIVATE ${CMAKE_CURRENT_LIST_DIR})
file(STRINGS prj.conf settings REGEX "=y$")
foreach(setting IN LISTS settings)
  string(REPLACE "=y" "" setting ${setting})
  set(${setting} y)
endforeach()
macro(zephyr_library_named name)
  add_library(${name})
  set(library ${name})
  target_link_libraries(app PRIVATE ${name})
endmacro()
macro(zephyr_library_sources)
  target_sources(${library} PRIVATE ${ARGN})
endmacro()
macro(zephyr_include_directories)
  target_include_directories(${library} PUBLIC ${ARGN})
endmacro()
add_subdirectory(${EXTRA_ZEPHYR_MODULES} module)
)");
  succeed({"env", "ZEPHYR_BASE=" + at("zephyr").string(), "cmake", "-S", at("out/samples/feed"), "-B", at("build"),
           "-G", "Ninja"});
  cmake("out/samples/feed");
  EXPECT_THAT(succeed({at("build/app")}), testing::StartsWith("%n @name@"));
}

}  // namespace
}  // namespace smidge
