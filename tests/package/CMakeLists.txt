# One program, with the library for embedding and with the full one, for test_embedding.py to compare.
add_library(embedder_objects OBJECT embedder.c)
target_include_directories(embedder_objects PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(embedder_objects PRIVATE _GNU_SOURCE)
if(NOT TALUS_SANITIZE AND NOT TALUS_SANITIZE_THREADS) # it replaces malloc, as they do
  foreach(library talus talus_cpu_only)
    add_executable(embedder_${library} $<TARGET_OBJECTS:embedder_objects>)
    target_link_libraries(embedder_${library} PRIVATE ${library})
    add_dependencies(for_optimised_tests embedder_${library})
  endforeach()
  add_dependencies(for_optimised_tests for_installing)
endif()
