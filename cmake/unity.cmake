# Compiles a target's files a folder at a time. Most of the time that a file takes, in the compiler and in clang-tidy,
# goes on the headers that it shares with its neighbours. Names that are private to a file must differ within a folder.
function(smidge_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SMIDGE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "^/.*\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    cmake_path(GET source STEM stem)
    if(stem MATCHES "^(onnx|tflite|.*_planes|.*_tiles)") # the importers, and the kernel writers, name their parts alike
      set(group ${CMAKE_MATCH_1})
    elseif(stem MATCHES "_test$") # in thirds, so that no one of them keeps a core waiting
      string(REGEX REPLACE "^[a-f].*" "tests_a" stem ${stem})
      string(REGEX REPLACE "^[g-q].*" "tests_g" stem ${stem})
      string(REGEX REPLACE "^[r-z].*_test$" "tests_r" group ${stem})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
