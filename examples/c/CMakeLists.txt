cmake_minimum_required(VERSION 3.20)
project(detect LANGUAGES C)

# An installed library if there is one. Otherwise this checkout's, which Cargo builds.
find_package(dotboost QUIET)
if(NOT dotboost_FOUND)
    add_subdirectory(../../rust/c dotboost)
endif()

add_executable(detect detect.c ppm.c)
target_compile_features(detect PRIVATE c_std_99)
target_link_libraries(detect PRIVATE dotboost::dotboost)
