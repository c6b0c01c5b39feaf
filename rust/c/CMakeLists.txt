# Builds libdotboost with Cargo, and installs it with its CMake package and pkg-config file.
cmake_minimum_required(VERSION 3.20)

get_filename_component(workspace ../.. ABSOLUTE)
file(STRINGS ${workspace}/Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(dotboost VERSION ${version} LANGUAGES C
        DESCRIPTION "Find objects in images on a plain CPU")

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(CARGO cargo HINTS $ENV{HOME}/.cargo/bin REQUIRED)
set(DOTBOOST_RUST_TARGET "" CACHE STRING "The Rust target triple, when cross-compiling")
set(DOTBOOST_CARGO_DIR ${workspace}/target CACHE PATH "Where Cargo builds")

set(arguments build --locked --profile library --package dotboost-c
    --target-dir ${DOTBOOST_CARGO_DIR} --config ${PROJECT_SOURCE_DIR}/cmake/cargo-config.toml)
if(DOTBOOST_RUST_TARGET)
    list(APPEND arguments --target ${DOTBOOST_RUST_TARGET}
         --config "target.${DOTBOOST_RUST_TARGET}.linker='${CMAKE_C_COMPILER}'")
endif()
cmake_path(SET built NORMALIZE ${DOTBOOST_CARGO_DIR}/${DOTBOOST_RUST_TARGET}/library)

# The files go into the build folder laid out as they are installed, so one script imports both.
set(dotboost_lib_dir ${PROJECT_BINARY_DIR}/lib)
set(dotboost_bin_dir ${PROJECT_BINARY_DIR}/bin)
set(dotboost_include_dir ${PROJECT_SOURCE_DIR}/include)
include(cmake/dotboost-targets.cmake)
set_target_properties(dotboost::dotboost dotboost::static PROPERTIES IMPORTED_GLOBAL TRUE)

set(copy ${CMAKE_COMMAND} -E copy_if_different)
set(shared ${CMAKE_SHARED_LIBRARY_PREFIX}dotboost${CMAKE_SHARED_LIBRARY_SUFFIX})
cmake_path(GET dotboost_static FILENAME static)
cmake_path(GET dotboost_shared FILENAME soname)
file(MAKE_DIRECTORY ${dotboost_lib_dir} ${dotboost_bin_dir})
if(WIN32)
    cmake_path(GET dotboost_link FILENAME import_library)
    set(place_link ${copy} ${built}/${import_library} ${dotboost_link})
    set(shared ${soname})
else()
    set(place_link ${CMAKE_COMMAND} -E create_symlink ${soname} ${dotboost_link})
endif()
add_custom_target(dotboost_cargo ALL
    COMMAND ${CARGO} ${arguments}
    COMMAND ${copy} ${built}/${shared} ${dotboost_shared}
    COMMAND ${copy} ${built}/${static} ${dotboost_static}
    COMMAND ${place_link}
    BYPRODUCTS ${dotboost_shared} ${dotboost_static} ${dotboost_link}
    WORKING_DIRECTORY ${workspace}
    USES_TERMINAL VERBATIM)
add_dependencies(dotboost::dotboost dotboost_cargo)
add_dependencies(dotboost::static dotboost_cargo)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dotboost)
configure_package_config_file(cmake/dotboost-config.cmake.in dotboost-config.cmake
    INSTALL_DESTINATION ${package_dir}
    PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(dotboost-config-version.cmake COMPATIBILITY SameMajorVersion)

# The pkg-config file finds everything from where it lies, so an install can be moved.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM dotboost_system_libraries PREPEND -l OUTPUT_VARIABLE private_flags)
list(JOIN private_flags " " private_flags)
configure_file(cmake/dotboost.pc.in dotboost.pc @ONLY)

install(FILES include/dotboost.h TYPE INCLUDE)
install(FILES ${dotboost_static} ${dotboost_link} TYPE LIB)
if(WIN32)
    install(PROGRAMS ${dotboost_shared} TYPE BIN)
else()
    install(PROGRAMS ${dotboost_shared} TYPE LIB)
endif()
install(FILES cmake/dotboost-targets.cmake ${PROJECT_BINARY_DIR}/dotboost-config.cmake
              ${PROJECT_BINARY_DIR}/dotboost-config-version.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/dotboost.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
