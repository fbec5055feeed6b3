find_package(CLI11 CONFIG REQUIRED)

nearbound_library(nearbound_cli
  SOURCES command.cc parser.cc serve.cc signals.cc terminal.cc
  PUBLIC nearbound_base
  PRIVATE CLI11::CLI11)
# Parsing arguments takes no time, and optimising CLI11 takes a great deal.
set_source_files_properties(parser.cc PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS NEARBOUND_VERSION="${PROJECT_VERSION}")

if(TARGET nearbound_server)
  target_link_libraries(nearbound_cli PRIVATE nearbound_server)
  add_executable(nearbound main.cc)
  target_link_libraries(nearbound PRIVATE nearbound_cli)
else()
  target_include_directories(nearbound_cli PRIVATE ${PROJECT_SOURCE_DIR})
endif()
