add_subdirectory(emulator)
add_subdirectory(fuzz)

# On the CPU, and on a real GPU if there is one.
function(add_device_tests name)
  foreach(device cpu cuda)
    add_test(NAME ${name}.${device} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name}.${device} PROPERTIES ENVIRONMENT LANEFOLD_TEST_DEVICE=${device}
                                                      LABELS ${device} SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

# Each c/test_*.c is a program, linked with the other files of that folder.
file(GLOB tests CONFIGURE_DEPENDS c/test_*.c)
file(GLOB support CONFIGURE_DEPENDS c/*.c)
list(REMOVE_ITEM support ${tests})
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC c)
target_link_libraries(test_support PUBLIC lanefold_internal)

foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_device_tests(${name})
  if(NOT name STREQUAL test_real_gpu)
    add_emulated_test(${name} ${name})
  endif()
endforeach()

add_subdirectory(robust)
