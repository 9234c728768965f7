# libtalus, shared and static. A file's name says how it is built:
#   *.kernel.c             a dialect kernel: compiled for the CPU in f32 and in f64, and embedded for GPUs
#   *.kernels.c            a file of the public dialect; *.real.kernels.c is compiled in f64 too
#   *.cu, *.cuh, *.cl      embedded, and compiled at run time
#   *_avx2.c, *_avx512.c   x86-64 only, with those instructions; *_neon.c on 64-bit Arm only
#   *.cpu_only.c           only for the library for embedding: see CpuOnly.cmake
include(cmake/Embed.cmake)
include(cmake/Helper.cmake)
include(cmake/TalusKernels.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/device/helper/|\\.cpu_only\\.c$")
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*.kernel.c)
file(GLOB_RECURSE avx2_sources CONFIGURE_DEPENDS src/*_avx2.c)
file(GLOB_RECURSE avx512_sources CONFIGURE_DEPENDS src/*_avx512.c)
file(GLOB_RECURSE neon_sources CONFIGURE_DEPENDS src/*_neon.c)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "-O3;-mavx2;-mfma;-ffp-contract=fast")
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS
    "-O3;-mavx512f;-mavx512dq;-mavx512bw;-mavx512vl;-mfma;-mprefer-vector-width=512;-ffp-contract=fast")
else()
  list(FILTER sources EXCLUDE REGEX "_avx(2|512)\\.c$")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set_source_files_properties(${neon_sources} PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast")
else()
  list(FILTER sources EXCLUDE REGEX "_neon\\.c$")
endif()
file(GLOB vector_sources CONFIGURE_DEPENDS src/ops/cpu/simd/*.c)
if(TALUS_FUZZ) # parsers do not reach it
  set_property(SOURCE ${vector_sources} APPEND PROPERTY COMPILE_OPTIONS -O0 -fno-sanitize=all)
elseif(TALUS_SANITIZE OR TALUS_SANITIZE_THREADS) # fully optimised, the instrumented vector code would take minutes to compile
  set_property(SOURCE ${vector_sources} APPEND PROPERTY COMPILE_OPTIONS -Og)
endif()
if(TALUS_SANITIZE)
  # Marking the life of every inlined vector costs a third of their time, to compile and to run.
  set_property(SOURCE ${vector_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize-address-use-after-scope)
  # Most tests wait for the reference product in f64. The same text is still sanitized in f32.
  set_property(SOURCE src/ops/product/product.kernel.c APPEND PROPERTY COMPILE_OPTIONS
    "$<$<STREQUAL:$<TARGET_PROPERTY:NAME>,talus_f64_objects>:-O2$<SEMICOLON>-fno-sanitize=all>")
endif()

file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS src/*.kernels.c)
file(GLOB_RECURSE real_kernel_files CONFIGURE_DEPENDS src/*.real.kernels.c)
talus_kernel_sources(${kernel_files})
# The rows of a sparse matrix are too short for vector instructions to pay.
file(GLOB sparse_kernels src/sparse/product.real.kernels.c src/sparse/ilu.real.kernels.c src/sparse/multigrid/a*.kernels.c)
set_property(SOURCE ${sparse_kernels} APPEND PROPERTY COMPILE_OPTIONS -fno-tree-vectorize -ftree-slp-vectorize)
set_property(SOURCE ${sparse_kernels} src/sparse/multigrid/levels.real.kernels.c APPEND PROPERTY COMPILE_DEFINITIONS
  TALUS_ONE_VERSION=)
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_C_COMPILER_ID STREQUAL "GNU" AND NOT TALUS_SANITIZE)
  # It runs as fast so, and builds much sooner.
  set_property(SOURCE src/topopt/kernels/solid.real.kernels.c APPEND PROPERTY COMPILE_OPTIONS -O2)
endif()
set_property(SOURCE ${kernel_files} APPEND PROPERTY COMPILE_DEFINITIONS TALUS_ANY_LOCAL_SIZE)

# Kernels may include these headers.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS
  models/*.json include/talus/kernel.h include/talus/kernel/*.h src/*.cu src/*.cuh src/*.cl src/*.kernel.h src/ops/*params.h)
file(GLOB page_parts CONFIGURE_DEPENDS src/train/report/*.js src/train/report/*.css)
list(APPEND embedded ${kernels} ${page_parts})
foreach(header core/portable.h core/random.h ir/counters.h kernel/index.h ops/geometry.h)
  list(APPEND embedded "${PROJECT_SOURCE_DIR}/src/${header}")
endforeach()
talus_embed("${PROJECT_BINARY_DIR}/embedded_files.c" ${embedded})

add_library(talus_internal INTERFACE)
target_include_directories(talus_internal INTERFACE include src)
target_compile_definitions(talus_internal INTERFACE _GNU_SOURCE TALUS_VERSION="${PROJECT_VERSION}")
target_link_libraries(talus_internal INTERFACE talus_dependencies)

add_library(talus_objects OBJECT ${sources} "${PROJECT_BINARY_DIR}/embedded_files.c")
target_link_libraries(talus_objects PRIVATE talus_internal)
add_library(talus_helper_image OBJECT "${helper_image}")
set(objects $<TARGET_OBJECTS:talus_objects> $<TARGET_OBJECTS:talus_helper_image>)
if(kernels)
  add_library(talus_f64_objects OBJECT ${kernels} ${real_kernel_files})
  target_link_libraries(talus_f64_objects PRIVATE talus_internal)
  target_compile_definitions(talus_f64_objects PRIVATE TALUS_REAL_F64)
  list(APPEND objects $<TARGET_OBJECTS:talus_f64_objects>)
endif()

add_library(talus SHARED ${objects})
target_link_options(talus PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
# Releases only add to the interface, so the soname stays: see tests/package/test_compatibility.py.
set_target_properties(talus PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(talus_static STATIC ${objects})
set_target_properties(talus_static PROPERTIES OUTPUT_NAME talus)
foreach(library talus talus_static)
  target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_link_libraries(${library} PRIVATE talus_dependencies)
endforeach()
