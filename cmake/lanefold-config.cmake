# Defines lanefold::lanefold (shared) and lanefold::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/lanefold-targets.cmake")
