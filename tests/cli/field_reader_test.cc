#include "cli/files/item_writer.h"
#include "tests/cli/item_fixture.h"

namespace nearbound {
namespace {

using testing::HasSubstr;
using v1::Field;

class FieldReaderTest : public ItemFixture {
 protected:
  // The values that a column of these cells gets, or the error. A timestamp is
  // marked with @.
  std::string Column(const std::string& name,
                     const std::vector<std::string>& cells,
                     const std::string& date_format = "") {
    std::string table = "v0," + name + "\n";
    for (const std::string& cell : cells) table += CsvLine({"1.5", cell});
    const auto items = ReadItems(
        {.path = Save("items", table),
         .layout = {.vector_columns = {"v0"}, .date_format = date_format}});
    if (!items.ok()) return items.status().ToString();
    std::string text;
    for (const v1::Item& item : *items) {
      if (item.metadata().empty()) text += "- ";
      for (const auto& [field, value] : item.metadata()) {
        text += value.has_timestamp_value() ? "@" + value.timestamp_value()
                                            : ToJsonText(value);
        text += " ";
      }
    }
    return text;
  }
};

TEST_F(FieldReaderTest, TypesANewColumnByAllItsCells) {
  EXPECT_EQ(Column("n", {"1", "", "NA", "-9007199254740993"}),
            "1 - - -9007199254740993 ");
  EXPECT_EQ(Column("n", {"1", "2.50", "1e-05"}), "1.0 2.5 1e-05 ");
  EXPECT_EQ(Column("n", {"0.5", "9007199254740993"}), "0.5 9007199254740993 ");
  EXPECT_EQ(Column("n", {"1.0", "2.0"}), "1.0 2.0 ");
  EXPECT_EQ(Column("n", {"TRUE", "false"}), "true false ");
  EXPECT_EQ(Column("n", {"t", "f"}), "true false ");
  EXPECT_EQ(Column("n", {"2024-03-01", "NaT", "2024-03-01 23:30:00-05"}),
            "@2024-03-01 - @2024-03-01 23:30:00-05 ");

  std::vector<std::string> late(500, "7");
  late.emplace_back("007");
  EXPECT_THAT(Column("n", late), testing::StartsWith("\"7\" "));
}

TEST_F(FieldReaderTest, TextStaysText) {
  const std::vector<std::vector<std::string>> columns = {
      {"7", "007"},
      {"7", "7e0"},
      {"NA", " EU "},
      {"f", "f"},
      {"[deleted]", "[removed]"},
      {"[1] and [2]"},
      {"[0.5, 2]"},
      {"{3F2504E0-4F89}"},
      {R"({"a": 1, "b": 2})"},
      {R"({"a":1,"b":2})"},
      {"['a', None]"},
      {"01/02/2024"},
      {"2024-03-01", "soon"},
  };
  for (const std::vector<std::string>& cells : columns) {
    std::string expected;
    v1::Value text;
    for (const std::string& cell : cells) {
      text.set_string_value(cell);
      expected += ToJsonText(text) + " ";
    }
    EXPECT_EQ(Column("n", cells), expected);
  }
}

TEST_F(FieldReaderTest, WholeNumbersAsPandasWritesThemAreIntegers) {
  EXPECT_EQ(Column("n", {"0.0", "1.0", ""}), "0 1 - ");
  EXPECT_EQ(Column("label", {"0.0", "1.0"}), "0 1 ");
  EXPECT_EQ(Column("label", {"0.5", "1.0"}), "0.5 1.0 ");
  EXPECT_EQ(Column("label", {"1.1", "1.10"}), "\"1.1\" \"1.10\" ");
}

TEST_F(FieldReaderTest, ReadsListsAsEachProgramWritesThem) {
  for (const char* cell : {
           R"(["red", "it's, \"é\"\\"])",
           R"(["red","it's, \"\u00e9\"\\"])",
           R"(['red', 'it\'s, "\xe9"\\'])",
           R"(['red' 'it\'s, "é"\\'])",
           R"([red, 'it\'s, "é"\\'])",
           R"({red,"it's, \"é\"\\"})",
       }) {
    EXPECT_EQ(Column("n", {cell, "[]"}), R"(["red","it's, \"é\"\\"] [] )")
        << cell;
  }
  EXPECT_EQ(Column("n", {"[a]", "[b, c d]", "[7]"}),
            R"(["a"] ["b","c d"] ["7"] )");
  EXPECT_EQ(Column("n", {"[1, -2]", "{3,4}", "[ 5 60]", "{}"}),
            "[1,-2] [3,4] [5,60] [] ");
}

TEST_F(FieldReaderTest, SaysWhyAColumnBecameText) {
  EXPECT_THAT(Notes("v0,price\n1,9.5\n2,\"1,200\"\n"),
              testing::ContainsRegex("because of \"1,200\" .*line 3"));
  EXPECT_THAT(Notes("v0,at\n1,01/02/2024\n"), HasSubstr("--date-format"));
  EXPECT_EQ(Notes("v0,title\n1,1984\n2,Dune\n3,Emma\n"), "");
}

TEST_F(FieldReaderTest, ReadsIntoRememberedTypes) {
  Remember("text", {Field::TEXT});
  Remember("int", {Field::INTEGER});
  Remember("real", {Field::DOUBLE});
  Remember("flag", {Field::BOOL});
  Remember("tags", {Field::TEXT_LIST});
  Remember("mixed", {Field::TEXT, Field::INTEGER});
  EXPECT_EQ(Column("text", {"7", "true", "NA", "2024-03-01", "[1]"}),
            R"("7" "true" "NA" "2024-03-01" "[1]" )");
  EXPECT_EQ(Column("int", {"3.0", " 4 ", "n/a", "2.5"}), "3 4 - 2.5 ");
  EXPECT_EQ(Column("real", {"3", "+1.5", "1E3"}), "3.0 1.5 1000.0 ");
  EXPECT_EQ(Column("flag", {"t", "No", "1"}), "true false true ");
  EXPECT_EQ(Column("tags", {"[a]", "{1,2}"}), R"(["a"] ["1","2"] )");
  EXPECT_EQ(Column("mixed", {"7", "007"}), R"(7 "007" )");
  EXPECT_EQ(Read("v0,INT, Text \n1,2,3\n"),
            "{'id':'0','vector':[1],'metadata':{'int':2,'text':'3'}}");
  EXPECT_EQ(Read(R"({"vector":[1],"Int":"2","text":1.10,"tags":"a"})"),
            "{'id':'0','vector':[1],'metadata':{'int':2,'tags':'a',"
            "'text':'1.10'}}");

  const std::pair<const char*, const char*> misfits[] = {
      {"int", "many"}, {"int", "007"}, {"int", "1.200"},
      {"real", "$5"},  {"flag", "2"},  {"tags", "a, b"},
  };
  for (const auto& [field, cell] : misfits) {
    EXPECT_THAT(Column(field, {"", cell}),
                testing::ContainsRegex("line 3: .* does not suit"))
        << cell;
  }
}

TEST_F(FieldReaderTest, ReadsDatesThatCanMeanOnlyOneThing) {
  Remember("at", {Field::TIMESTAMP});
  const std::vector<std::vector<std::string>> columns = {
      {"01/02/2024", "31/12/2024"},  {"2/1/2024", "12/31/2024"},
      {"01.02.2024", "31.12.2024"},  {"2024/02/01", "2024/12/31"},
      {"1 Feb 2024", "31 Dec 2024"}, {"February 1, 2024", "2024-12-31"},
  };
  for (const std::vector<std::string>& cells : columns) {
    EXPECT_EQ(Column("at", cells), "@2024-02-01 @2024-12-31 ");
  }
  EXPECT_EQ(Column("at", {"12/31/2024 9:05 PM"}), "@2024-12-31T21:05:00Z ");
  for (const char* cell : {"01/02/2024", "31/12/24", "45352", "30/02/2024"}) {
    EXPECT_THAT(Column("at", {cell}),
                testing::ContainsRegex("line 2: .*--date-format"));
  }
  for (const char* field : {"at", "new"}) {
    EXPECT_EQ(Column(field, {"01/02/2024"}, "%m/%d/%Y"), "@2024-01-02 ");
  }
}

}  // namespace
}  // namespace nearbound
