# Each targets/NAME.c goes into the test fuzz_mutations, and under TALUS_FUZZ into the libFuzzer program `fuzzer`.
file(GLOB target_sources CONFIGURE_DEPENDS targets/*.c)
foreach(source IN LISTS target_sources)
  get_filename_component(name "${source}" NAME_WE)
  set_source_files_properties("${source}" PROPERTIES COMPILE_DEFINITIONS LLVMFuzzerTestOneInput=fuzz_${name})
  string(APPEND target_list "X(${name})")
endforeach()
file(GENERATE OUTPUT targets.h CONTENT "#define FUZZ_TARGETS(X) ${target_list}\n")

add_library(fuzz_targets STATIC ${target_sources})
target_link_libraries(fuzz_targets PUBLIC test_support)
target_include_directories(fuzz_targets INTERFACE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(fuzz_mutations PRIVATE fuzz_targets)

add_library(fuzzer_entry OBJECT fuzzer.c) # in every build, so that it is linted
target_link_libraries(fuzzer_entry PUBLIC fuzz_targets)
if(TALUS_FUZZ)
  add_executable(fuzzer)
  set_target_properties(fuzzer PROPERTIES BUILD_RPATH "$ORIGIN/lib")
  target_link_libraries(fuzzer PRIVATE fuzzer_entry)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer -no-pie) # older sanitizers crash on newer kernels' addresses
endif()
