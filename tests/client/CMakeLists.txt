nearbound_test(client_test SOURCES client_test.cc LIBRARIES nearbound_client nearbound_server)

# The manual's example, which tests/cli runs.
set(manual ${PROJECT_SOURCE_DIR}/docs/cpp-client.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} page)
string(REGEX MATCH "```cpp\n([^`]*)```" block "${page}")
file(CONFIGURE OUTPUT example.cc CONTENT "@CMAKE_MATCH_1@" @ONLY)
add_executable(client_example ${CMAKE_CURRENT_BINARY_DIR}/example.cc)
target_compile_options(client_example PRIVATE -O0)
target_link_libraries(client_example PRIVATE nearbound::client)
