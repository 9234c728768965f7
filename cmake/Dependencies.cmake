# The libraries that talus links, as the target talus_dependencies. GPU libraries are opened at run time instead.
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
find_library(JANSSON_LIBRARY jansson)
find_library(Z_LIBRARY z)
if(NOT JANSSON_LIBRARY OR NOT Z_LIBRARY)
  message(FATAL_ERROR "talus needs the development files of jansson and zlib; \"make setup\" installs them")
endif()

find_library(JPEG_LIBRARY jpeg)
find_library(PNG_LIBRARY png)
if(NOT JPEG_LIBRARY OR NOT PNG_LIBRARY)
  message(FATAL_ERROR "talus needs the development files of libjpeg-turbo and libpng; \"make setup\" installs them")
endif()

add_library(talus_dependencies INTERFACE)
target_link_libraries(talus_dependencies INTERFACE
  ${JANSSON_LIBRARY} ${JPEG_LIBRARY} ${PNG_LIBRARY} ${Z_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)

if(TALUS_SANITIZE_THREADS) # see tests/threads/openmp.c
  target_compile_options(talus_dependencies INTERFACE ${OpenMP_C_FLAGS})
  target_link_libraries(talus_dependencies INTERFACE openmp_stand_in)
else()
  target_link_libraries(talus_dependencies INTERFACE OpenMP::OpenMP_C)
endif()
