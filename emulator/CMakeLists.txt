# A program of its own, because Unicorn is under the GPL and nothing else here is.
add_library(smidge_emulator STATIC decode.cpp elf_image.cpp flash_model.cpp host_calls.cpp machine.cpp)
target_include_directories(smidge_emulator PUBLIC .)
target_link_libraries(smidge_emulator PUBLIC smidge_library PkgConfig::unicorn)

add_executable(smidge-emu main.cpp)
target_link_libraries(smidge-emu PRIVATE smidge_emulator)
