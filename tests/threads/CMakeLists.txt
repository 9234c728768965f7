# For TALUS_SANITIZE_THREADS. Every build has the targets, so that they are linted.
add_library(openmp_stand_in STATIC EXCLUDE_FROM_ALL openmp.c)
add_executable(race EXCLUDE_FROM_ALL race.c)
target_link_libraries(race PRIVATE talus_static talus_internal)
if(TALUS_SANITIZE_THREADS)
  add_test(NAME race COMMAND race)
  set_tests_properties(race PROPERTIES PASS_REGULAR_EXPRESSION "data race.*add_rank")
  run_in(threaded race)
endif()
