cmake_minimum_required(VERSION 3.20)
project(lanefold VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Compressed columns, decoded and computed on at the speed of the memory bus")

option(LANEFOLD_DEVELOP "Build the tests and benchmarks, with warnings as errors" OFF)
set(LANEFOLD_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(GNUInstallDirs)
find_package(Threads REQUIRED)

add_compile_definitions(_GNU_SOURCE)
# Tiles are read as whichever type an operation wants, and floats must round as on the GPU.
add_compile_options(-fno-strict-aliasing -ffp-contract=off -fno-math-errno -fno-trapping-math
                    -fopenmp-simd)
if(LANEFOLD_DEVELOP)
  add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-unused-parameter
                      -Wno-missing-field-initializers
                      $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes> $<$<COMPILE_LANGUAGE:C>:-Wvla>)
endif()
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-pass-failed>)
if(LANEFOLD_SANITIZE)
  add_compile_options(-fsanitize=${LANEFOLD_SANITIZE} -fno-sanitize-recover=all -g1
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LANEFOLD_SANITIZE})
endif()

# Device code is every CUDA header, and the C headers that those include, directly or not.
file(GLOB_RECURSE unread CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src src/*.cuh)
while(unread)
  list(POP_FRONT unread file)
  if(NOT file IN_LIST device_files)
    list(APPEND device_files ${file})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/${file})
    file(STRINGS src/${file} included REGEX "^#include \"")
    list(TRANSFORM included REPLACE "^#include \"([^\"]+)\".*" "\\1")
    list(APPEND unread ${included})
  endif()
endwhile()
# The public device headers share code with those, and the project's tests compile them too.
file(GLOB public_device_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
     include/lanefold/device.cuh include/lanefold/device/*)
list(APPEND device_files ${public_device_files})
list(SORT device_files)
list(TRANSFORM device_files PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE device_paths)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src "-DFILES=${device_files}"
          -DOUTPUT=embedded.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS cmake/embed.cmake ${device_paths}
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(lanefold_objects OBJECT ${sources} embedded.c)
target_include_directories(lanefold_objects PRIVATE include src)

# The library finds its precompiled kernels by their path from its own folder.
if(SKBUILD)
  set(precompiled_destination lanefold/kernels)
  set(precompiled_path kernels)
else()
  set(precompiled_destination ${CMAKE_INSTALL_DATADIR}/lanefold/kernels)
  file(RELATIVE_PATH precompiled_path ${CMAKE_INSTALL_FULL_LIBDIR}
       ${CMAKE_INSTALL_FULL_DATADIR}/lanefold/kernels)
endif()
set_source_files_properties(src/cuda/precompiled.c PROPERTIES
                            COMPILE_DEFINITIONS LF_PRECOMPILED_PATH="${precompiled_path}")

# No target may be named `lanefold`: to Ninja, that name means the file of the command.
add_library(lanefold_shared SHARED $<TARGET_OBJECTS:lanefold_objects>)
add_library(lanefold_static STATIC $<TARGET_OBJECTS:lanefold_objects>)
set_target_properties(lanefold_shared PROPERTIES OUTPUT_NAME lanefold EXPORT_NAME lanefold
                                                 VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(lanefold_static PROPERTIES OUTPUT_NAME lanefold EXPORT_NAME static)
foreach(library lanefold_shared lanefold_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
endforeach()

# For the project's own programs, which may also reach inside the library.
add_library(lanefold_internal INTERFACE)
target_include_directories(lanefold_internal INTERFACE src)
target_link_libraries(lanefold_internal INTERFACE lanefold_static)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(lanefold_command ${command_sources})
set_target_properties(lanefold_command PROPERTIES OUTPUT_NAME lanefold)
target_link_libraries(lanefold_command PRIVATE lanefold_internal)

add_subdirectory(precompile)
if(SKBUILD OR LANEFOLD_DEVELOP)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(LANEFOLD_DEVELOP)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
