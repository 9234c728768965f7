# cpu-only/libtalus.a, for embedding: the library's own objects, with each NAME.cpu_only.c in place of its NAME.c.
file(GLOB_RECURSE replacements CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" src/*.cpu_only.c)
list(TRANSFORM replacements REPLACE "\\.cpu_only\\.c$" "" OUTPUT_VARIABLE replaced)
list(JOIN replaced "|" replaced)

add_library(talus_cpu_only_objects OBJECT ${replacements})
target_link_libraries(talus_cpu_only_objects PRIVATE talus_internal)
add_library(talus_cpu_only STATIC $<TARGET_OBJECTS:talus_cpu_only_objects>
  "$<FILTER:${objects},EXCLUDE,/(${replaced}|helper_image)\\.c\\.o$>")
set_target_properties(talus_cpu_only PROPERTIES OUTPUT_NAME talus ARCHIVE_OUTPUT_DIRECTORY cpu-only)
add_dependencies(talus_cpu_only talus_static)
target_include_directories(talus_cpu_only PUBLIC include)
target_link_libraries(talus_cpu_only PRIVATE talus_dependencies)
