# What `cmake --install` copies, and how CPack makes a .deb of it. The tree may be moved, so no file names its prefix.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(packaging "${PROJECT_SOURCE_DIR}/packaging")
set(made "${PROJECT_BINARY_DIR}/packaging")
set(cmake_folder "${CMAKE_INSTALL_LIBDIR}/cmake/talus")

set(static_libraries jansson jpeg png z protobuf-c ${OpenMP_C_LIB_NAMES} ${CMAKE_DL_LIBS} m) # what libtalus.a needs
list(JOIN static_libraries " -l" static_flags)
set(static_flags "-l${static_flags}")

install(TARGETS talus_cli talus_cpu_only)
install(TARGETS talus EXPORT talus INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/talus TYPE INCLUDE)

install(EXPORT talus NAMESPACE talus:: FILE talus-targets.cmake DESTINATION "${cmake_folder}")
configure_package_config_file("${packaging}/talus-config.cmake.in" "${made}/talus-config.cmake"
  INSTALL_DESTINATION "${cmake_folder}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file("${made}/talus-config-version.cmake" COMPATIBILITY AnyNewerVersion)
install(FILES "${made}/talus-config.cmake" "${made}/talus-config-version.cmake" cmake/TalusKernels.cmake
  DESTINATION "${cmake_folder}")

file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
foreach(name talus talus-cpu-only)
  configure_file("${packaging}/${name}.pc.in" "${made}/${name}.pc" @ONLY)
  install(FILES "${made}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR) # the command itself writes most of its manual page
  add_custom_command(OUTPUT "${made}/talus.1.gz"
    COMMAND talus_cli --manual > commands.1
    COMMAND "${CMAKE_COMMAND}" -E cat head.1 commands.1 "${packaging}/manual/tail.1" > talus.1
    COMMAND gzip -9nf talus.1
    DEPENDS talus_cli "${made}/head.1" "${packaging}/manual/tail.1" WORKING_DIRECTORY "${made}" VERBATIM)
  configure_file("${packaging}/manual/head.1.in" "${made}/head.1" @ONLY)
  add_custom_target(talus_manual ALL DEPENDS "${made}/talus.1.gz")
  install(FILES "${made}/talus.1.gz" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()

# Debian's zsh has a folder of its own for packages.
set(zsh_folder zsh/site-functions)
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
  set(zsh_folder zsh/vendor-completions)
endif()
set(share "${CMAKE_INSTALL_DATAROOTDIR}")
install(FILES "${packaging}/completion/talus.bash" DESTINATION "${share}/bash-completion/completions" RENAME talus)
install(FILES "${packaging}/completion/talus.zsh" DESTINATION "${share}/${zsh_folder}" RENAME _talus)
install(FILES "${packaging}/completion/talus.fish" DESTINATION "${share}/fish/vendor_completions.d")

install(FILES README.md ARCHITECTURE.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC REGEX "/examples/csharp/(bin|obj)$" EXCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)

if(TALUS_PORTABLE) # so that a program can link libtalus.a on a machine with no development packages
  foreach(name JANSSON JPEG PNG Z PROTOBUF_C)
    get_filename_component(archive "${${name}_ARCHIVE}" REALPATH)
    get_filename_component(link_name "${${name}_ARCHIVE}" NAME)
    install(FILES "${archive}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/talus" RENAME "${link_name}")
  endforeach()
  set_target_properties(talus PROPERTIES INSTALL_RPATH "$ORIGIN/talus")
endif()

add_custom_target(for_installing)
add_dependencies(for_installing talus_cli talus talus_cpu_only)
if(TARGET talus_manual)
  add_dependencies(for_installing talus_manual)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The talus project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "neural networks and optimisation on CUDA, OpenCL or the CPU")
set(CPACK_PACKAGE_DESCRIPTION "The talus command, its C library and their manual. GPU drivers are opened when
they are needed, and none is required.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ocl-icd-libopencl1, libcurl4, libhdf5-dev, libumfpack5 | libumfpack6, openmpi-bin, libjansson-dev, \
libjpeg-dev, libpng-dev, libprotobuf-c-dev, zlib1g-dev")
include(CPack)
