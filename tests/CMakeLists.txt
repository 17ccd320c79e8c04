find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
add_executable(smidge_tests ${test_sources})
target_include_directories(smidge_tests PRIVATE .)
target_compile_definitions(smidge_tests PRIVATE SMIDGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(smidge_tests PRIVATE smidge_emulator GTest::gmock GTest::gtest_main rapidcheck PkgConfig::readers)
add_dependencies(smidge_tests smidge smidge-emu)
smidge_compile_by_folder(smidge_tests)
# The tests spend their time in the library, and optimising their assertions would take longer than running them.
target_compile_options(smidge_tests PRIVATE -O0)
gtest_discover_tests(smidge_tests DISCOVERY_TIMEOUT 60 PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1")

# The narrower builds of the vector code would otherwise never run on a wide processor.
foreach(name baseline avx2)
  add_test(NAME Simd.${name} COMMAND smidge_tests --gtest_filter=*Gradients*:HostKernels*:*InVectors*)
  set_tests_properties(Simd.${name} PROPERTIES ENVIRONMENT SMIDGE_SIMD=${name})
endforeach()

# Every build compiles the fuzz targets, so that they are linted and cannot rot. The fuzz preset also links them.
add_library(smidge_fuzz_target OBJECT fuzz/model_fuzzer.cpp)
add_library(smidge_fuzz_data_target OBJECT fuzz/data_fuzzer.cpp)
target_include_directories(smidge_fuzz_target PRIVATE .)
target_include_directories(smidge_fuzz_data_target PRIVATE . ../src)
if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
  add_executable(smidge_fuzz support/hostile.cpp)
  target_include_directories(smidge_fuzz PRIVATE .)
  target_link_libraries(smidge_fuzz PRIVATE smidge_fuzz_target smidge_library -fsanitize=fuzzer)
  add_executable(smidge_fuzz_data support/hostile_data.cpp)
  target_include_directories(smidge_fuzz_data PRIVATE .)
  target_link_libraries(smidge_fuzz_data PRIVATE smidge_fuzz_data_target smidge_data -fsanitize=fuzzer)
endif()
