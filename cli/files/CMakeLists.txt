find_package(ZLIB REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

nearbound_library(nearbound_files
  SOURCES cells.cc column_type.cc csv_items.cc csv_parser.cc csv_table.cc input_file.cc item_file.cc
          item_reader.cc item_writer.cc json_lines.cc judgement_file.cc npy.cc output_file.cc printable.cc
          source.cc text_input.cc
  PUBLIC nearbound_base nearbound_proto
  PRIVATE ${CSV_LIBRARY} nlohmann_json::nlohmann_json ZLIB::ZLIB)
