# The Python package, where Python's headers are installed: PYTHONPATH=build/python imports it. pip builds the wheel
# through this file too (see pyproject.toml), and installs the component "python" alone.
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND OR CMAKE_CROSSCOMPILING)
  if(SKBUILD)
    message(FATAL_ERROR "talus needs the headers of Python 3.11 or later; on Debian, install python3-dev")
  endif()
  return()
endif()

set(package_folder "${PROJECT_BINARY_DIR}/python/talus")
file(GLOB native_sources CONFIGURE_DEPENDS python/native/*.c)
add_library(talus_python MODULE ${native_sources})
set_target_properties(talus_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY "${package_folder}")
target_compile_definitions(talus_python PRIVATE Py_LIMITED_API=0x030b0000)
target_link_libraries(talus_python PRIVATE talus_static Python::Module)
target_link_options(talus_python PRIVATE LINKER:--exclude-libs,ALL)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/python/talus" python/talus/*.py*)
file(MAKE_DIRECTORY "${package_folder}")
foreach(module IN LISTS modules)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python/talus/${module}" "${package_folder}/${module}" SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS talus_python DESTINATION talus COMPONENT python)
  install(TARGETS talus_cli DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
  foreach(package IN LISTS TALUS_CARRIED_PACKAGES) # scripts/wheel.sh adds their libraries
    install(FILES /usr/share/doc/${package}/copyright DESTINATION "${SKBUILD_METADATA_DIR}/licenses"
            RENAME ${package}.copyright COMPONENT python OPTIONAL)
  endforeach()
endif()
