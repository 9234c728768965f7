# Each examples/minimize/NAME.c, with its NAME.kernels.c if it has one, makes example_NAME. example_chain needs nvcc,
# and is built only when asked for.
foreach(name rosenbrock logistic denoise)
  file(GLOB kernels_of_example examples/minimize/${name}.kernels.c)
  talus_kernel_sources(${kernels_of_example})
  add_executable(example_${name} examples/minimize/${name}.c ${kernels_of_example})
  target_link_libraries(example_${name} PRIVATE talus m)
  list(APPEND examples example_${name})
endforeach()

find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
if(NVCC)
  add_custom_target(example_with_nvcc DEPENDS talus BYPRODUCTS example_chain VERBATIM
    COMMAND "${NVCC}" -O3 "${PROJECT_SOURCE_DIR}/examples/minimize/chain.cu" "-I${PROJECT_SOURCE_DIR}/include"
            -L. -ltalus -Xlinker "-rpath=$ORIGIN" -o example_chain)
endif()
