find_package(ZLIB REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

nearbound_library(nearbound_files
  SOURCES cells.cc column_roles.cc csv_parser.cc csv_table.cc date_column.cc feedback_file.cc field_reader.cc
          input_file.cc item_file.cc item_reader.cc item_writer.cc json_lines.cc json_table.cc judgement_file.cc
          list_cell.cc npy.cc output_file.cc printable.cc source.cc table_items.cc table_reader.cc text_input.cc
  PUBLIC nearbound_base nearbound_proto
  PRIVATE ${CSV_LIBRARY} nlohmann_json::nlohmann_json simdjson::simdjson ZLIB::ZLIB)
