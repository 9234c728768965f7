# talus_kernel_sources(FILE...) gives files of kernels (docs/kernels.md) the options with which they vectorise.
# Call it in the folder whose target lists them.
function(talus_kernel_sources)
  set(optimised "$<OR:$<CONFIG:Release>,$<CONFIG:RelWithDebInfo>,$<CONFIG:>>")
  foreach(file IN LISTS ARGN)
    get_filename_component(path "${file}" ABSOLUTE)
    get_filename_component(folder "${path}" DIRECTORY)
    set(options -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast -fno-lto "-Wa,-I${folder}"
                "$<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>")
    if(TALUS_SANITIZE OR TALUS_SANITIZE_THREADS OR TALUS_FUZZ)
      list(APPEND options -DTALUS_ONE_VERSION)
    else()
      list(APPEND options "$<IF:${optimised},-O3,-DTALUS_ONE_VERSION>")
    endif()
    set_property(SOURCE "${file}" APPEND PROPERTY COMPILE_OPTIONS ${options})
    set_property(SOURCE "${file}" APPEND PROPERTY COMPILE_DEFINITIONS "TALUS_KERNEL_PATH=\"${path}\"")
  endforeach()
endfunction()
