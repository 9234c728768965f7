# Each examples/kernels/NAME.c and NAME.kernels.c make example_NAME. The two bench_kernels programs, which are built
# only when asked for, time the same kernels beside those in bench/kernels/.
file(GLOB example_kernels CONFIGURE_DEPENDS examples/kernels/*.kernels.c)
talus_kernel_sources(${example_kernels})
foreach(kernels IN LISTS example_kernels)
  get_filename_component(name "${kernels}" NAME_WE)
  add_executable(example_${name} examples/kernels/${name}.c "${kernels}")
  target_link_libraries(example_${name} PRIVATE talus m)
  list(APPEND examples example_${name})
endforeach()

function(talus_kernel_bench name peers)
  add_executable(bench_kernels_${name} EXCLUDE_FROM_ALL
    bench/kernels/main.c bench/kernels/examples.c bench/kernels/algorithms.c ${example_kernels} "${peers}")
  target_compile_definitions(bench_kernels_${name} PRIVATE _GNU_SOURCE)
  target_link_libraries(bench_kernels_${name} PRIVATE talus m ${ARGN})
endfunction()

set_source_files_properties(bench/kernels/openmp.c PROPERTIES COMPILE_OPTIONS
  "-O3;-march=native;-ffp-contract=fast;-fopenmp;$<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprefer-vector-width=512>")
talus_kernel_bench(openmp bench/kernels/openmp.c -fopenmp)

find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
if(NVCC)
  set(TALUS_BENCH_ARCH sm_90 CACHE STRING "The card that bench_kernels_cuda's CUDA C is compiled for")
  get_filename_component(cuda_bin "${NVCC}" DIRECTORY)
  add_custom_command(OUTPUT cuda_peers.o DEPENDS bench/kernels/cuda.cu bench/kernels/peers.h VERBATIM
    COMMAND "${NVCC}" -O3 -arch=${TALUS_BENCH_ARCH} -Xcompiler -fPIC -c "${PROJECT_SOURCE_DIR}/bench/kernels/cuda.cu"
            -o cuda_peers.o)
  talus_kernel_bench(cuda cuda_peers.o "-L${cuda_bin}/../lib64" cudart_static stdc++ ${CMAKE_DL_LIBS} Threads::Threads)
endif()
