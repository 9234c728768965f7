# The code that packs and unpacks ONNX's messages. It is generated while configuring, so that linters find its header.
find_program(PROTOC_C protoc-c)
find_library(PROTOBUF_C_LIBRARY protobuf-c)
if(NOT PROTOC_C OR NOT PROTOBUF_C_LIBRARY)
  message(FATAL_ERROR "talus needs protobuf-c's compiler and development files; \"make setup\" installs them")
endif()

set(schema_folder "${PROJECT_SOURCE_DIR}/src/formats/onnx")
set(generated "${PROJECT_BINARY_DIR}/generated")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${schema_folder}/messages.proto")
if("${schema_folder}/messages.proto" IS_NEWER_THAN "${generated}/messages.pb-c.c")
  file(MAKE_DIRECTORY "${generated}")
  execute_process(COMMAND "${PROTOC_C}" "--c_out=${generated}" messages.proto
                  WORKING_DIRECTORY "${schema_folder}" RESULT_VARIABLE failure)
  if(failure)
    message(FATAL_ERROR "${PROTOC_C} failed on messages.proto: ${failure}")
  endif()
endif()

target_sources(talus_objects PRIVATE "${generated}/messages.pb-c.c")
target_include_directories(talus_objects SYSTEM PRIVATE "${generated}")
target_link_libraries(talus_dependencies INTERFACE ${PROTOBUF_C_LIBRARY})
