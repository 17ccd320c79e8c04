set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

file(GLOB_RECURSE schemas CONFIGURE_DEPENDS *.fbs)
foreach(schema IN LISTS schemas)
  cmake_path(GET schema STEM stem)
  add_custom_command(OUTPUT ${generated}/${stem}_generated.h DEPENDS ${schema}
                     COMMAND ${FLATC} --cpp --scoped-enums -o ${generated} ${schema} VERBATIM)
  list(APPEND generated_files ${generated}/${stem}_generated.h)
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/web.cmake)
smidge_bundle_web(${generated}/web bundles)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS *.toml *.ld *.v *.vh *.in ${PROJECT_SOURCE_DIR}/runtime/*.h)
# Not all that lies there, since the examples may have been built in place.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*/*)
list(FILTER examples INCLUDE REGEX "[.](toml|md|py|sh|c|h)$")
list(APPEND embedded ${examples} ${bundles})
add_custom_command(OUTPUT ${generated}/embedded.cpp DEPENDS ${embedded} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
                   COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}"
                           -DOUTPUT=${generated}/embedded.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM)
add_custom_target(smidge_generated DEPENDS ${generated_files} ${generated}/embedded.cpp)

add_library(smidge_headers INTERFACE)
target_include_directories(smidge_headers INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/smidge>
                           "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR};${PROJECT_SOURCE_DIR}/runtime>")
target_include_directories(smidge_headers SYSTEM INTERFACE $<BUILD_INTERFACE:${generated}>)
target_compile_features(smidge_headers INTERFACE cxx_std_20)
target_link_libraries(smidge_headers INTERFACE fmt::fmt)

# Each file in a simd/ folder is built once for each instruction set, in a namespace of that name, and base/simd.h
# picks one when the program starts. Eigen is renamed too, so that the linker cannot mix their inline functions.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX "/simd/[^/]+$")
list(FILTER sources EXCLUDE REGEX "/(simd|cli)/[^/]+$")
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl -mavx512vnni -mfma -mprefer-vector-width=512)
foreach(name IN LISTS instruction_sets)
  add_library(smidge_${name} OBJECT ${simd_sources})
  target_compile_options(smidge_${name} PRIVATE -ffp-contract=fast -fno-math-errno -fno-trapping-math ${${name}_flags}
                         $<$<CONFIG:Release>:-O3> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
  target_compile_definitions(smidge_${name} PRIVATE SMIDGE_ISA=${name} Eigen=Eigen_${name})
  target_link_libraries(smidge_${name} PRIVATE smidge_headers Eigen3::Eigen)
  list(APPEND simd_objects $<TARGET_OBJECTS:smidge_${name}>)
endforeach()

# Reading needs nothing of graphs, so its fuzzer builds quickly.
set(data_sources ${sources})
list(FILTER data_sources INCLUDE REGEX "/src/(base|data)/[^/]+$")
list(REMOVE_ITEM sources ${data_sources})
add_library(smidge_data STATIC ${data_sources})
target_link_libraries(smidge_data PUBLIC smidge_headers nlohmann_json::nlohmann_json PkgConfig::smidge_xxhash
                      PRIVATE date::date TBB::tbb tomlplusplus::tomlplusplus PkgConfig::smidge_readers csv)

add_library(smidge_library STATIC ${sources} ${generated}/embedded.cpp ${simd_objects})
add_dependencies(smidge_library smidge_generated)
set_target_properties(smidge_library PROPERTIES OUTPUT_NAME smidge EXPORT_NAME smidge)
target_compile_definitions(smidge_library PUBLIC SMIDGE_VERSION="${PROJECT_VERSION}" PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
target_link_libraries(smidge_library PUBLIC smidge_data PRIVATE onnx_proto protobuf::libprotobuf Eigen3::Eigen
                      PkgConfig::smidge_network)
# GCC suspects a variable inside date::from_stream.
set_source_files_properties(data/timestamps.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(smidge ${cli_sources})
target_link_libraries(smidge PRIVATE smidge_library CLI11::CLI11)
add_dependencies(smidge smidge-emu)

foreach(target smidge_data smidge_library smidge)
  smidge_compile_by_folder(${target})
endforeach()
