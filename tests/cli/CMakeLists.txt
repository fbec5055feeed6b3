nearbound_test(files_test
  SOURCES column_roles_test.cc field_reader_test.cc item_file_test.cc judgement_file_test.cc
  LIBRARIES nearbound_files)
