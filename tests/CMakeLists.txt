# Each tests/FOLDER/test_NAME.c is a cmocka program, FOLDER_NAME, that sees the library's insides.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

set(tested_library talus_static)
if(TALUS_PORTABLE) # a copy of the library in each program would be too much to carry
  set(CMAKE_BUILD_RPATH "$ORIGIN/../lib;$ORIGIN/../../lib")
  add_library(talus_insides SHARED ${objects})
  target_link_libraries(talus_insides PRIVATE talus_dependencies)
  set(tested_library talus_insides)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC ${tested_library} talus_internal ${CMOCKA_LIBRARY})

# `make test` runs a program in the sanitized build alone, unless it is named here. The first kind spend their time in
# compilers and drivers, which are not sanitized; the second check the vector code that the optimiser makes.
set(optimised_only "^ops_(cuda_targets|opencl_standard|races)$")
set(both "^ops_(cpu_.*|kernels)$")
# `make test-threads` runs these.
set(threaded "^(package_serving|(algorithms|dist|optim|sparse|topopt|train)_.*|data_dataset|kernel_launches|ops_cpu_.*)$")
add_custom_target(for_optimised_tests)
add_custom_target(for_threaded_tests)
add_custom_target(for_sanitized_tests)
add_dependencies(for_optimised_tests talus_cli talus ${examples})
if(TARGET talus_python)
  add_dependencies(for_optimised_tests talus_python)
endif()
add_dependencies(for_sanitized_tests talus_cli ${examples})

function(run_in build name)
  add_dependencies(for_${build}_tests ${name})
  set_property(TEST ${name} APPEND PROPERTY LABELS ${build})
endfunction()

# All builds share one cache, as they generate the same kernels.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */test_*.c)
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE "^(.*)/test_(.*)\\.c$" "\\1_\\2" name "${source}")
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "TALUS_CACHE=${PROJECT_SOURCE_DIR}/build/cache;TALUS_BUILD=${PROJECT_BINARY_DIR}")
  if(name MATCHES "${optimised_only}|${both}")
    run_in(optimised ${name})
  endif()
  if(NOT name MATCHES "${optimised_only}")
    run_in(sanitized ${name})
  endif()
  if(name MATCHES "${threaded}")
    run_in(threaded ${name})
  endif()
  string(APPEND programs "${name}\n")
endforeach()
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/programs.txt" "${programs}") # for scripts/gpu.sh, which has no CTest

target_sources(kernel_launches PRIVATE kernel/samples.kernels.c)
talus_kernel_sources(kernel/samples.kernels.c)

add_subdirectory(device)
add_subdirectory(fuzz)
add_subdirectory(package)
add_subdirectory(threads)
