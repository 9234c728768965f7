# The tests of the CPU's kernels for 64-bit Arm, built by scripts/test_arm.sh with nothing but a cross-compiler.
# They take only the folders that they need, and stand-ins for cmocka and for what needs zlib.
cmake_minimum_required(VERSION 3.18)
project(talus_arm_tests LANGUAGES C)

set(root "${PROJECT_SOURCE_DIR}/../..")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-Og -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror -fopenmp
                    -fno-math-errno -fno-trapping-math)
add_compile_definitions(_GNU_SOURCE TALUS_VERSION="test")
add_link_options(-fopenmp)
include_directories(. "${root}/include" "${root}/src" "${root}/tests")

file(GLOB sources CONFIGURE_DEPENDS "${root}/src/core/*.c" "${root}/src/core/os/*.c" "${root}/src/device/shared.c")
file(GLOB_RECURSE nested CONFIGURE_DEPENDS
  "${root}/src/device/cpu/*.c" "${root}/src/ir/*.c" "${root}/src/kernel/*.c" "${root}/src/ops/*.c" "${root}/src/plan/*.c")
list(APPEND sources ${nested})
list(FILTER sources EXCLUDE REGEX "(/core/cache|_avx2|_avx512|\\.cpu_only)\\.c$")
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS "${root}/src/*.kernel.c")
file(GLOB_RECURSE neon_sources CONFIGURE_DEPENDS "${root}/src/*_neon.c")
set_source_files_properties(${neon_sources} PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")

add_library(f64_kernels OBJECT ${kernels})
target_compile_definitions(f64_kernels PRIVATE TALUS_REAL_F64)
add_library(tested STATIC ${sources} $<TARGET_OBJECTS:f64_kernels> stand_ins.c
  "${root}/tests/support/check.c" "${root}/tests/support/cpu_trial.c")

foreach(name epilogue passes products)
  add_executable(ops_cpu_${name} "${root}/tests/ops/test_cpu_${name}.c")
  target_link_libraries(ops_cpu_${name} PRIVATE tested m ${CMAKE_DL_LIBS})
endforeach()
