include(CMakePackageConfigHelpers)

# `make install` builds only this target, and so neither the tests nor the benchmark.
set(libraries lanefold_shared lanefold_static)
add_custom_target(installed_files)
add_dependencies(installed_files ${libraries} lanefold_command precompiled)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanefold)
install(TARGETS ${libraries} EXPORT lanefold)
install(TARGETS lanefold_command)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT lanefold NAMESPACE lanefold:: FILE lanefold-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(lanefold-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/lanefold-config.cmake ${PROJECT_BINARY_DIR}/lanefold-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH LANEFOLD_PC_TO_PREFIX ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/lanefold.pc.in lanefold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lanefold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
