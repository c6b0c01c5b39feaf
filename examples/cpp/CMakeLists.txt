cmake_minimum_required(VERSION 3.20)
project(detect LANGUAGES CXX)

find_package(dotboost REQUIRED)

# Only two of OpenCV's modules are needed. Debian's packages of those have no CMake files.
find_package(OpenCV QUIET COMPONENTS core imgcodecs)
if(NOT OpenCV_FOUND)
    find_path(OpenCV_INCLUDE_DIRS opencv2/imgcodecs.hpp PATH_SUFFIXES opencv4 REQUIRED)
    set(OpenCV_LIBS opencv_core opencv_imgcodecs)
endif()

add_executable(detect detect.cpp)
target_compile_features(detect PRIVATE cxx_std_17)
target_include_directories(detect SYSTEM PRIVATE ${OpenCV_INCLUDE_DIRS})
target_link_libraries(detect PRIVATE dotboost::dotboost ${OpenCV_LIBS})
