# The build that scripts/portable.sh packs. The command line takes its libraries statically. Debian's static jansson
# and libgomp cannot go into a shared library, so libtalus.so finds theirs in lib/ beside it.
find_library(JANSSON_ARCHIVE libjansson.a REQUIRED)
find_library(JPEG_ARCHIVE libjpeg.a REQUIRED)
find_library(PNG_ARCHIVE libpng.a REQUIRED)
find_library(Z_ARCHIVE libz.a REQUIRED)
find_library(PROTOBUF_C_ARCHIVE libprotobuf-c.a REQUIRED)
find_library(GOMP_ARCHIVE libgomp.a HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
target_link_libraries(talus_cli PRIVATE ${JANSSON_ARCHIVE} ${JPEG_ARCHIVE} ${PNG_ARCHIVE} ${Z_ARCHIVE}
  ${PROTOBUF_C_ARCHIVE} ${GOMP_ARCHIVE})
target_link_options(talus_cli PRIVATE LINKER:--as-needed)
set_target_properties(talus PROPERTIES BUILD_RPATH "$ORIGIN/lib")

# The tests share one copy of the library's insides, which must therefore be visible; exports.map hides them again.
if(TALUS_TESTS)
  foreach(target talus_objects talus_f64_objects)
    set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET default)
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  endforeach()
endif()
