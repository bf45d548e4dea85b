find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.SABIModule)

file(GLOB binding_sources CONFIGURE_DEPENDS *.c)
python_add_library(_engine MODULE USE_SABI 3.10 WITH_SOABI ${binding_sources})
target_link_libraries(_engine PRIVATE thalweg)

include(CheckLinkerFlag)
# Loading the shared C++ library takes longer than all the rest of the import, and little of it is used.
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" links_libstdcxx_statically)
if(links_libstdcxx_statically AND NOT THALWEG_SANITIZE)
  target_link_options(_engine PRIVATE -static-libstdc++ -static-libgcc)
endif()
# The archives' symbols stay private, which leaves only the module's own entry points as exports.
check_linker_flag(CXX LINKER:--exclude-libs,ALL,--gc-sections hides_archives)
if(hides_archives)
  target_link_options(_engine PRIVATE LINKER:--exclude-libs,ALL,--gc-sections)
endif()

install(TARGETS _engine LIBRARY DESTINATION thalweg COMPONENT python)
