# A user's project, which test_installing.py copies out of the checkout with its examples.
cmake_minimum_required(VERSION 3.18)
project(user LANGUAGES C CXX)

find_package(talus 0.1 REQUIRED)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 11)

add_executable(in_c quadrants.c)
target_link_libraries(in_c PRIVATE talus::talus)
add_executable(in_cpp quadrants.cpp)
target_link_libraries(in_cpp PRIVATE talus::talus)
add_executable(embed embed.c)
target_link_libraries(embed PRIVATE talus::cpu_only)

talus_kernel_sources(kernels/saxpy.kernels.c)
foreach(library talus cpu_only)
  add_executable(saxpy_${library} kernels/saxpy.c kernels/saxpy.kernels.c)
  set_target_properties(saxpy_${library} PROPERTIES C_STANDARD 11)
  target_link_libraries(saxpy_${library} PRIVATE talus::${library} m)
endforeach()
