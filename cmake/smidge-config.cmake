# Gives the target smidge::smidge.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/smidge-targets.cmake)
