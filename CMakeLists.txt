cmake_minimum_required(VERSION 3.26)
file(STRINGS python/thalweg/__init__.py version REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version ${version})
project(thalweg VERSION ${version} LANGUAGES C CXX)

option(THALWEG_TESTS "Build the C unit tests and benchmarks" OFF)
set(THALWEG_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Columns and packed rows are read as whichever type has their width. Exact sums need each rounding to happen as written.
add_compile_options(-fno-strict-aliasing -ffp-contract=off -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion)
add_compile_definitions(_GNU_SOURCE)
if(THALWEG_SANITIZE)
  add_compile_options(-fsanitize=${THALWEG_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g -O1 -UNDEBUG)
  add_link_options(-fsanitize=${THALWEG_SANITIZE})
  if(THALWEG_SANITIZE MATCHES address)
    add_compile_definitions(TW_ADDRESS_SANITIZER)
  endif()
  # Clang's check also objects to NULL + 0, which is the end of an empty array here, and which C2y allows.
  add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
endif()

# The package, or the library, is linked once. The tests are dozens of programs, each of which would compile the engine again.
if(NOT THALWEG_TESTS AND CMAKE_BUILD_TYPE STREQUAL Release)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

find_package(Threads REQUIRED)

include(CheckIncludeFile)
check_include_file(xxhash.h HAS_XXHASH)
if(NOT HAS_XXHASH)
  unset(HAS_XXHASH CACHE) # So that it is found once it has been installed.
  # A build by pip then has pyarrow, which carries the header: see scripts/build_backend.py.
  if(SKBUILD)
    execute_process(COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.get_include(), end='')"
                    OUTPUT_VARIABLE pyarrow_headers ERROR_QUIET)
  endif()
  find_path(XXHASH_INCLUDE_DIR xxhash.h PATHS ${pyarrow_headers}/arrow/vendored/xxhash NO_DEFAULT_PATH)
  if(NOT XXHASH_INCLUDE_DIR)
    message(FATAL_ERROR "xxhash.h is missing. Install xxHash's headers (libxxhash-dev on Debian), "
                        "or give their folder as XXHASH_INCLUDE_DIR.")
  endif()
endif()

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.c src/*.cc)
add_library(thalweg STATIC ${engine_sources})
target_include_directories(thalweg PUBLIC include PRIVATE src)
target_include_directories(thalweg SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(thalweg PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})

if(NOT SKBUILD AND NOT THALWEG_SANITIZE)
  include(cmake/library.cmake)
endif()
if(SKBUILD OR THALWEG_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(THALWEG_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
  file(GLOB program_sources CONFIGURE_DEPENDS benchmarks/*.c examples/c/*.c)
  foreach(source ${program_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE thalweg)
  endforeach()
endif()
