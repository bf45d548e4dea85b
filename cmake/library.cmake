# The shared library for C programs, with its headers, pkg-config file and CMake package. It is linked from the objects
# of the static one, which the tests and the Python extension use.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(thalweg_shared SHARED $<TARGET_OBJECTS:thalweg>)
target_include_directories(thalweg_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(thalweg_shared PRIVATE $<TARGET_PROPERTY:thalweg,LINK_LIBRARIES>)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
if(NOT APPLE)
  target_link_options(thalweg_shared PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions,--no-undefined)
endif()
# Before 1.0, each minor version may change the interface.
set_target_properties(thalweg_shared PROPERTIES
  OUTPUT_NAME thalweg EXPORT_NAME thalweg LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
write_basic_package_version_file(thalweg-config-version.cmake COMPATIBILITY SameMinorVersion)

# The file finds the headers from its own place, so the prefix can be chosen, or moved, after configuring.
file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/thalweg.pc.in thalweg.pc @ONLY)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/thalweg)
install(TARGETS thalweg_shared EXPORT thalweg-config)
install(DIRECTORY include/thalweg TYPE INCLUDE)
install(EXPORT thalweg-config NAMESPACE thalweg:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/thalweg-config-version.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/thalweg.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
