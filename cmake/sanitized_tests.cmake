# smidge_tests_sanitized: the tests again, with the folders that parse outside input under the address and
# undefined-behaviour sanitizers. Their objects come before the libraries' own, so the linker takes them in place of those,
# and all the rest is the release build's. That costs a fifth of a whole sanitized build.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
file(GLOB parsers CONFIGURE_DEPENDS ../src/base/*.cpp ../src/data/*.cpp ../src/graph/*.cpp ../src/import/*.cpp ../src/fleet/*.cpp)
add_executable(smidge_tests_sanitized EXCLUDE_FROM_ALL ${parsers})
foreach(property COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
  set_property(TARGET smidge_tests_sanitized PROPERTY ${property}
               $<TARGET_PROPERTY:smidge_data,${property}> $<TARGET_PROPERTY:smidge_library,${property}>)
endforeach()
set_target_properties(smidge_tests_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # they are linted once already
target_compile_options(smidge_tests_sanitized PRIVATE -O0 -g1 -D_GLIBCXX_ASSERTIONS ${sanitizers})
target_link_options(smidge_tests_sanitized PRIVATE ${sanitizers})
target_link_libraries(smidge_tests_sanitized PRIVATE smidge_test_cases tomlplusplus::tomlplusplus)
smidge_compile_by_folder(smidge_tests_sanitized)
