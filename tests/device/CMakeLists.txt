# The fake GPU libraries, as tests/device/fakes/NAME.so in the build folder, and the program that visits them.
add_executable(visitor visitor.c)
target_link_libraries(visitor PRIVATE ${tested_library} talus_internal)
add_dependencies(for_optimised_tests visitor)

function(add_fake name source soname)
  add_library(fake_${name} SHARED fakes/${source} fakes/fake.c)
  set_target_properties(fake_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY fakes NO_SONAME ON SKIP_BUILD_RPATH ON)
  target_include_directories(fake_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_compile_definitions(fake_${name} PRIVATE _GNU_SOURCE ${ARGN})
  # The helper process, which loads them, has no sanitizers.
  target_compile_options(fake_${name} PRIVATE -fno-sanitize=all -Wno-missing-prototypes -O0)
  target_link_options(fake_${name} PRIVATE -fno-sanitize=all -Wl,-Bsymbolic -Wl,-soname,${soname})
  target_link_libraries(fake_${name} PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(visitor fake_${name})
endfunction()

add_fake(cuda cuda.c libcuda.so.1)
add_fake(old_cuda cuda.c libcuda.so.1 OLD_DRIVER)
add_fake(nvrtc nvrtc.c libnvrtc.so.13)
foreach(version 11.8 12.4 13.0)
  string(REPLACE . _ suffix ${version})
  add_fake(builtins_${suffix} fake.c libnvrtc-builtins.so.${version})
endforeach()
add_fake(vendor vendor.c libcudnn.so.9)
add_fake(lacking_vendor vendor.c libcudnn.so.9 LACKING)
add_fake(opencl opencl.c libOpenCL.so.1)

# Linking the fake records a dependency on its soname, which at run time is the machine's real loader.
add_fake(interposer interposer.c libinterposer.so)
add_dependencies(fake_interposer fake_opencl)
target_link_options(fake_interposer PRIVATE -Wl,--no-as-needed $<TARGET_FILE:fake_opencl>)

# Only to check talus's own declarations against, where the toolkit happens to be installed.
find_path(CUDA_HEADERS cuda.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_HEADERS)
  target_compile_options(device_declarations PRIVATE "SHELL:-idirafter ${CUDA_HEADERS}")
endif()
