# Defines dotboost::dotboost (shared) and dotboost::static, from the files in dotboost_bin_dir,
# dotboost_lib_dir and dotboost_include_dir.

# The 0 in a name is the ABI's version, which build.rs writes into the library.
set(dotboost_static ${dotboost_lib_dir}/libdotboost.a)
if(WIN32)
    set(dotboost_shared ${dotboost_bin_dir}/dotboost.dll)
    set(dotboost_link ${dotboost_lib_dir}/dotboost.dll.lib)
    set(dotboost_static ${dotboost_lib_dir}/dotboost.lib)
    set(dotboost_system_libraries ntdll userenv ws2_32 dbghelp)
elseif(APPLE)
    set(dotboost_shared ${dotboost_lib_dir}/libdotboost.0.dylib)
    set(dotboost_link ${dotboost_lib_dir}/libdotboost.dylib)
    set(dotboost_system_libraries m)
else()
    set(dotboost_shared ${dotboost_lib_dir}/libdotboost.so.0)
    set(dotboost_link ${dotboost_lib_dir}/libdotboost.so)
    set(dotboost_system_libraries pthread m dl)
endif()

add_library(dotboost::dotboost SHARED IMPORTED)
set_target_properties(dotboost::dotboost PROPERTIES
    IMPORTED_LOCATION ${dotboost_shared}
    IMPORTED_IMPLIB ${dotboost_link}
    INTERFACE_INCLUDE_DIRECTORIES ${dotboost_include_dir})

add_library(dotboost::static STATIC IMPORTED)
set_target_properties(dotboost::static PROPERTIES
    IMPORTED_LOCATION ${dotboost_static}
    INTERFACE_INCLUDE_DIRECTORIES ${dotboost_include_dir}
    INTERFACE_LINK_LIBRARIES "${dotboost_system_libraries}")
