file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(lanefold_bench ${sources})
target_link_libraries(lanefold_bench PRIVATE lanefold_internal)
set_target_properties(lanefold_bench PROPERTIES BUILD_RPATH "$ORIGIN")

# The peers are a library of extern "C" functions that the benchmark loads if it is there. It takes
# nvcc and the CUB headers at LANEFOLD_CUB, so only `make peers` builds it.
set(LANEFOLD_CUB "" CACHE PATH "The folder that holds cub/, if not the toolkit's")
set(LANEFOLD_PEER_ARCH sm_90 CACHE STRING "What the peers are compiled for")
find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
if(NVCC)
  file(GLOB peers CONFIGURE_DEPENDS peers/*.cu)
  file(GLOB peer_headers CONFIGURE_DEPENDS peers/*.h peers/*.cuh)
  set(objects "")
  foreach(peer IN LISTS peers)
    get_filename_component(name ${peer} NAME_WE)
    add_custom_command(
      OUTPUT ${name}.o
      COMMAND ${NVCC} -std=c++17 -O3 -arch=${LANEFOLD_PEER_ARCH} --extended-lambda -Xcompiler -fPIC
              -I${PROJECT_SOURCE_DIR}/include $<$<BOOL:${LANEFOLD_CUB}>:-I${LANEFOLD_CUB}> -c ${peer} -o ${name}.o
      DEPENDS ${peer} ${peer_headers}
      COMMAND_EXPAND_LISTS)
    list(APPEND objects ${name}.o)
  endforeach()
  set(library ${PROJECT_BINARY_DIR}/liblanefold_peers.so)
  add_custom_command(OUTPUT ${library} DEPENDS ${objects}
                     COMMAND ${NVCC} -shared -arch=${LANEFOLD_PEER_ARCH} ${objects} -o ${library})
  add_custom_target(peers DEPENDS ${library})
endif()
