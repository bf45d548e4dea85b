# Each *_test.c is a cmocka program. The other files here are what they share.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.c)
file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS *.c)
list(FILTER support_sources EXCLUDE REGEX "_test\\.c$")

add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC thalweg ${CMOCKA_LIBRARY})

foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# persist/disk.c stands between this one and the system.
foreach(call open openat mkdir write pwrite ftruncate fdatasync renameat unlinkat)
  target_link_options(crash_test PRIVATE LINKER:--wrap=${call})
endforeach()

# memory/scarcity.c stands between these and the allocators.
foreach(call malloc calloc realloc tw_os_map tw_pages_take)
  target_link_options(scarce_rows_test PRIVATE LINKER:--wrap=${call})
  target_link_options(scarce_state_test PRIVATE LINKER:--wrap=${call})
endforeach()

target_compile_definitions(stored_format_test PRIVATE STORED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/persist/format_1")

add_subdirectory(../fuzz fuzz)
