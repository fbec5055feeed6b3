# A project of its own, which uses an installed Nearbound.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

find_package(nearbound 0.1 REQUIRED)
add_executable(consumer main.cc)
target_link_libraries(consumer PRIVATE nearbound::client)
