find_package(CLI11 CONFIG REQUIRED)
add_subdirectory(files)

# The comments on TrainingOptions are the help of train's options.
set(training_proto ${PROJECT_SOURCE_DIR}/proto/nearbound/v1/training.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${training_proto})
file(READ ${training_proto} training_source)
string(REGEX MATCH "message TrainingOptions {[^}]*}" training_options "${training_source}")
file(CONFIGURE OUTPUT training_options.inc CONTENT "R\"source(@training_options@)source\"\n" @ONLY)

nearbound_library(nearbound_cli
  SOURCES aliases.cc bench.cc collections.cc command.cc copy.cc demo.cc demo_text.cc fashion_mnist.cc fields.cc file_options.cc follow.cc
          duplicates.cc
          import.cc items.cc judgements.cc models.cc parser.cc points.cc queries.cc reports.cc search.cc serve.cc session.cc
          signals.cc terminal.cc training.cc row_numbers.cc update.cc upload.cc
          feedback.cc suggest.cc trials.cc
  PUBLIC nearbound_base nearbound_client
  PRIVATE CLI11::CLI11 nearbound_files nearbound_server)
target_include_directories(nearbound_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# The work is done in files/, the client and the server, so optimising this glue
# would only lengthen the build. That goes double for CLI11.
target_compile_options(nearbound_cli PRIVATE -Og)
set_source_files_properties(parser.cc PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS NEARBOUND_VERSION="${PROJECT_VERSION}")

add_executable(nearbound main.cc)
target_link_libraries(nearbound PRIVATE nearbound_cli)
