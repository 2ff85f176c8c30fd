# Builds the C examples against an installed Lanefold.
cmake_minimum_required(VERSION 3.20)
project(lanefold_examples LANGUAGES C)
find_package(lanefold REQUIRED)

add_executable(read_file read_file.c)
target_link_libraries(read_file PRIVATE lanefold::lanefold)

add_executable(read_file_static read_file.c)
target_link_libraries(read_file_static PRIVATE lanefold::static)
