#include "cli/files/item_file.h"

#include <google/protobuf/util/message_differencer.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "base/hash.h"
#include "cli/files/item_writer.h"
#include "cli/files/json_lines.h"
#include "cli/files/npy.h"
#include "cli/files/printable.h"
#include "tests/cli/item_fixture.h"

namespace nearbound {
namespace {

using testing::HasSubstr;
using ItemFileTest = ItemFixture;

TEST_F(ItemFileTest, ReadsATableAsPeopleSaveIt) {
  for (const char* saved : {
           "id,x,y,label\n007,0.5,-2,\"a, é\"\n7,3,1e3,b\n",
           "\xef\xbb\xbfid,x,y,label\r\n007,0.5,-2,\"a, é\"\r\n7,3,1e3,b",
           "id,x,y,label\r007,0.5,-2,\"a, é\"\r7,3,1e3,b\r",
           "id;x;y;label\n007;0,5;-2;a, é\n7;3;1000,0;b\n",
           "sep=;\nid;x;y;label\n007;0.5;-2;a, é\n7;3;1000;b\n",
           "id\tx\ty\tlabel\n007\t0.5\t-2\ta, é\n7\t3\t+1000\tb\n",
           "id, x, y, label\n007, 0.5, -2, \"a, é\"\n7, 3, 1e3, b\n",
           " ID ,X, y,label \n007,0.5,-2,\"a, é\"\n7,3,1e3,b\n",
           "Items,,,\nRows,2,,\n\nid,x,y,label\n007,0.5,-2,\"a, é\"\n7,3,1e3,b",
           "\nid,x,y,label\n007,0.5,-2,\"a, é\"\n,,,\n \n7,3,1e3,b\n\n",
           ",id,x,y,label\n0,007,0.5,-2,\"a, é\"\n1,7,3,1e3,b\n",
           "Unnamed: 0,id,0,1,label\n0,007,0.5,-2,\"a, é\"\n1,7,3,1e3,b\n",
           "id,x,y,label,\n007,0.5,-2,\"a, é\",\nid,x,y,label,\n7,3,1e3,b,\n",
           "label,v1,v0,id\n\"a, é\",-2,0.5,007\nb,1e3,3,7\n",
           "id,embedding,label\n007,\"[0.5, -2]\",\"a, é\"\n7,[3.  1e3],b\n",
           R"({"id":"007","vector":[0.5,-2],"label":"a, \u00e9"}

              {"id":7,"vector":[3,1e3],"metadata":{"label":"b"}})",
           R"([{"id": "007", "embedding": "[0.5,-2]", "label": "a, é"},
               {"id": 7,
                "embedding": [3, 1e3], "label": "b"}])",
           "id, x, y, label\n007, 0.5, -2,\"a, é\"\n7, 3, 1e3, b\n",
       }) {
    EXPECT_EQ(Read(saved),
              "{'id':'007','vector':[0.5,-2],'metadata':{'label':'a, é'}}"
              "{'id':'7','vector':[3,1000],'metadata':{'label':'b'}}")
        << saved;
  }
}

TEST_F(ItemFileTest, NumbersRowsThatHaveNoIds) {
  for (const char* saved : {
           "0.5,1,2\n3,4,5.5\n",
           "0,5;1;2\n3;4;5,5\n",
           "5e-1 1 2\n3 4 5.5\n",
           "# made by numpy, today\n0.5,1,2\n3,4,5.5\n",
           "# x,y,z\n0.5,1,2\n3,4,5.5\n",
           "A title\n\n0.5,1,2\n3,4,5.5\n",
           "0,1,2\n0.5,1.0,2.0\n3.0,4.0,5.5\n",
           ",0,1,2\n0,0.5,1,2\n1,3,4,5.5\n",
           "[0.5,1,2]\n[3,4,5.5]\n",
           "[[0.5,1,2], [3,4,5.5]]",
       }) {
    EXPECT_EQ(Read(saved),
              "{'id':'0','vector':[0.5,1,2]}{'id':'1','vector':[3,4,5.5]}")
        << saved;
  }
}

TEST_F(ItemFileTest, ReadsNestedObjectsListsAndNaNInJson) {
  EXPECT_EQ(Read(R"({"vector":[1],"size":{"w":2,"box":{"h":"}"}},"n":[1,-2]}
                    {"vector":[2],"size":{},"n":[],"price":NaN,"a":"\"[7\\"})"),
            "{'id':'0','vector':[1],'metadata':{'n':[1,-2],'size.box.h':'}',"
            "'size.w':2}}"
            R"({'id':'1','vector':[2],'metadata':{'a':'\'[7\\','n':[]}})");
}

TEST_F(ItemFileTest, KeepsJsonThatNoTypeHoldsAsText) {
  const std::string rows = R"({"vector":[1],"box":[1,2],"n":1}
      {"vector":[2],"box":[0.5,2],"n":18446744073709551615})";
  EXPECT_EQ(Read(rows),
            "{'id':'0','vector':[1],'metadata':{'box':'[1,2]','n':'1'}}"
            "{'id':'1','vector':[2],'metadata':{'box':'[0.5,2]',"
            "'n':'18446744073709551615'}}");
  EXPECT_THAT(Notes(rows), HasSubstr("\"box\" is kept as text"));
}

TEST_F(ItemFileTest, StreamsAJsonArrayOnOneLongLine) {
  const std::string text = std::string(999, 'x') + R"(\\\"]})";
  std::string array;
  while (array.size() < 2 * kMaxRowBytes) {
    absl::StrAppend(&array, array.empty() ? "[" : ",", R"({"vector":[1],"t":")",
                    text, "\"}");
  }
  const auto items = ReadItems({.path = Save("items", array + "]")});
  ASSERT_OK(items);
  EXPECT_EQ(items->size(), std::ranges::count(array, '{'));
  for (const v1::Item& item : *items) {
    ASSERT_EQ(ToJsonText(item.metadata().at("t")), "\"" + text + "\"");
  }
  EXPECT_THAT(Read(array), HasSubstr("the array of rows does not end"));
}

TEST_F(ItemFileTest, NamesTheFormatsThatItDoesNotRead) {
  using namespace std::string_literals;
  const std::pair<std::string, const char*> cases[] = {
      {"PAR1\x15\x04", "Parquet"},
      {"\x89HDF\r\n\x1a\n", "HDF5"},
      {"\2\0\0\0\0\0\x80\x3f\0\0\0\x40"s, ".fvecs"},
      {"2 3\nking 0.1 0.2 0.3\nqueen 0.4 0.5 0.6\n", "word2vec"},
      {"the 0.1 0.2\n, 0.4 0.5\n", "GloVe"},
      {"\x28\xb5\x2f\xfd", "zstd"},
  };
  for (const auto& [saved, format] : cases) {
    EXPECT_THAT(Read(saved), HasSubstr(format));
  }
}

TEST_F(ItemFileTest, NamesTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"x,y\n1,2\n\n3\n", "line 4: the row has a length of 1"},
      {"x,y\n1,2,3\n4,5,6\n", "line 2: the row has a length of 3"},
      {"1.5,2\n3,4,5\n6,7,8\n", "line 2: the row has a length of 3"},
      {"x,y\r\n1,2\r\n3,nan\r\n", "line 3: the vector holds NaN at position 1"},
      {"x,y\n1,1e300\n", "line 2: the vector holds 1e+300"},
      {"x,y\n1,2\n3,n/a\n", "line 3: column \"y\" holds \"n/a\""},
      {"1,oops,3\n4,5,6\n", "line 1: column 2 holds \"oops\""},
      {"x,y\n0.5,\"1,234\"\n", "line 2: column \"y\" holds \"1,234\""},
      {"x;y\n0,5;1.234\n", "line 2: column \"y\" holds \"1.234\""},
      {"0,1,2\n3,4,5\n", "line 1: 0, 1, 2... could be column names"},
      {"v0,t\n1,\"two\nlines\"\n2,\"open\n3,\"c\"\n", "line 4: a cell opens"},
      {"v0,t\n1,a\n2,caf\xe9\n", "line 3: this is not UTF-8"},
      {"id,x\na,1\nb,2\na,3\n", "line 4: the id \"a\" is also"},
      {"id,x\n,1\n", "line 2: the id has 0 bytes"},
      {"id,x\na,1\nb,2\nTotal,3\n", "line 4: this row is the sum"},
      {"x,x\n1,2\n", "line 1: two columns are named"},
      {"id,name\na,b\n", "line 1: no column holds a vector"},
      {"[1,2]\n[1,NaN]\n", "line 2: the vector holds NaN"},
      {"[1,2]\n[1]\n", "line 2: the vector has 1 values, but the first row"},
      {"{\"id\":\"a\",\"vector\":[1]}\n[2]\n", "line 2: some rows have an id"},
      {R"({"vector":[1],"m":1}
          {"vector":[1],"m":"a"})",
       "line 2: the field \"m\" holds \"a\""},
      {R"({"vector":[1],"m":1,"metadata":{"m":2}})", "\"m\" is given twice"},
      {R"({"vector":[1],"m":Infinity})", "numbers must be finite"},
      {R"({"vector":[1],"m":None})", "\"None\" is no value"},
      {R"({"vector":[1] "m":1})", "line 1: the JSON is invalid"},
      {"{\"vector\":[1]}\n{\"vector\":[1]\n{}", "line 2: the JSON is invalid"},
      {"id,embedding\na,[0.1 ... 0.3]\n", "convert each array with tolist()"},
      {R"({"id":{"0":"a"},"vector":{"0":[0.5]}})", "orient=\"records\""},
      {"x,y\n", "has no rows"},
      {"\n", "is empty"},
  };
  for (const auto& [saved, message] : cases) {
    EXPECT_THAT(Read(saved), HasSubstr(message)) << saved;
  }
}

TEST_F(ItemFileTest, RefusesHugeRowsBeforeHoldingThem) {
  EXPECT_THAT(Read(std::string(2 * kMaxRowBytes, '1')),
              HasSubstr("longer than"));
  EXPECT_THAT(Read(std::string(100'000, '[')), HasSubstr("JSON is invalid"));
  EXPECT_THAT(Read("v0,t\n1," + std::string(70'000, 'a')), HasSubstr("64 KiB"));
}

TEST_F(ItemFileTest, OptionsSettleWhatIsAmbiguous) {
  EXPECT_EQ(Read("0,1,2\n3,4,5\n", {.header = true}),
            "{'id':'0','vector':[3,4,5]}");
  EXPECT_EQ(Read("sku,x,y,price\nk,1,2,3\n",
                 {.id_column = "SKU", .vector_columns = {"x..y"}}),
            "{'id':'k','vector':[1,2],'metadata':{'price':3}}");
  EXPECT_THAT(Read("x\n1\n", {.id_column = "sku"}), HasSubstr("no column"));
  EXPECT_EQ(Show({.path = Save("a", "id,x\n\xe9,1\n"), .encoding = "latin1"}),
            "{'id':'é','vector':[1]}");
  EXPECT_EQ(Read(std::string("\xff\xfex\0\n\0\x31\0", 8)),
            "{'id':'0','vector':[1]}");
}

TEST_F(ItemFileTest, MatchesMetadataByPosition) {
  const auto with = [&](const std::string& vectors, const std::string& table) {
    return Show({.path = Save("vectors", vectors),
                 .metadata_path = Save("metadata", table)});
  };
  EXPECT_EQ(with("1.5\n", "id,n\n007,2\n"),
            "{'id':'007','vector':[1.5],'metadata':{'n':2}}");
  EXPECT_EQ(with("1.5\n2\n", "label\n\"\"\n1.0\n"),
            "{'id':'0','vector':[1.5]}"
            "{'id':'1','vector':[2],'metadata':{'label':1}}");
  EXPECT_THAT(with("1.5\n2\n", "id\na\n"), HasSubstr("metadata has only 1"));
  EXPECT_THAT(with("1.5\n", "id\na\nb\n"), HasSubstr("vectors has only 1"));
  EXPECT_THAT(with("id,x\na,1\n", "id\nb\n"), HasSubstr("in one order"));
}

TEST_F(ItemFileTest, CountsLinesAcrossBufferBoundaries) {
  for (int shift = 0; shift < 8; ++shift) {
    std::string table = "v0," + std::string(shift + 1, 't') + "\r\n";
    for (int row = 0; row < 12'000; ++row) table += "1,é\r\n";
    EXPECT_THAT(Read(table + "nan,a\r\n"), HasSubstr("line 12002:")) << shift;
  }
}

TEST_F(ItemFileTest, RefusesEveryCutOfANpyFile) {
  const std::vector<float> values = {1, 2, 3, 4, 5, 6};
  const std::string whole =
      NpyHeader(2, 3) + std::string(AsBytes<float>(values));
  EXPECT_EQ(Read(whole),
            "{'id':'0','vector':[1,2,3]}{'id':'1','vector':[4,5,6]}");
  EXPECT_THAT(Read(whole + whole), HasSubstr("goes on after its 2 rows"));
  EXPECT_THAT(Read(NpyHeader(int64_t{1} << 39, 4096)), HasSubstr("cut short"));
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(Show({.path = Save("cut.npy", whole.substr(0, size))}),
                HasSubstr("INVALID_ARGUMENT"))
        << size;
  }
}

std::vector<v1::Item> AwkwardItems(uint32_t seed) {
  std::mt19937 random(seed);
  const auto text = [&] {
    const char* pieces[] = {"=",  "-", "@", "'", "\"", ",", ";", "\t", "\n",
                            "\r", " ", "0", "7", "é",  "#", "a", "|"};
    std::string joined;
    for (int i = 0; i < 3; ++i) joined += pieces[random() % std::size(pieces)];
    return joined;
  };
  std::vector<v1::Item> items(1 + random() % 20);
  for (size_t row = 0; row < items.size(); ++row) {
    items[row].set_id(absl::StrCat(text(), "_", row));
    for (const float value : GaussianValues(3, random(), 1000)) {
      items[row].add_vector(value);
    }
    auto& metadata = *items[row].mutable_metadata();
    metadata["=text"].set_string_value(text() + "z");
    metadata["double"].set_double_value(random() % 8 / 4.0 - 1);
    if (random() % 2 == 0) continue;
    metadata["int"].set_int_value(-static_cast<int64_t>(random()) *
                                  999'999'999);
    metadata["bool"].set_bool_value(random() % 2 == 0);
    metadata["time"].set_timestamp_value("2024-02-29T01:02:03.5Z");
    metadata["ints"].mutable_int_list_value()->add_values(-int64_t(random()));
    metadata["list"].mutable_list_value()->add_values(text());
  }
  return items;
}

TEST_F(ItemFileTest, ReadsBackWhatIsWritten) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    const std::vector<v1::Item> items = AwkwardItems(seed);
    for (const char* name : {"out.csv", "out.tsv", "out.jsonl"}) {
      SCOPED_TRACE(absl::StrCat(name, ", seed ", seed));
      auto writer = ItemWriter::Create(
          PathOf(name), FormatOfName(name).value_or(FileFormat::kNpy), 3,
          {"=text", "double", "int", "bool", "time", "ints", "list"});
      ASSERT_OK(writer);
      for (const v1::Item& item : items) ASSERT_OK(writer->Write(item));
      ASSERT_OK(writer->Commit());
      const auto read = ReadItems({.path = PathOf(name)});
      ASSERT_OK(read);
      ASSERT_EQ(read->size(), items.size());
      for (size_t row = 0; row < items.size(); ++row) {
        ASSERT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
            (*read)[row], items[row]))
            << ToJsonLine((*read)[row]) << " is not " << ToJsonLine(items[row]);
      }
    }
  }
}

TEST_F(ItemFileTest, AnUnfinishedOutputLeavesTheOldFile) {
  const std::string path = Save("out.csv", "old");
  ASSERT_OK(OutputFile::Create(path).value()->Write("new"));
  EXPECT_EQ(ReadSmallFile(path, 10).value(), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(PathOf("")), {}),
            1);
}

TEST(PrintableTest, EscapesWhatSteersATerminalAndNothingElse) {
  EXPECT_EQ(Printable("é 日本 \\ \x1b[2J\n\xc2\x9b"),
            "é 日本 \\ \\x1b[2J\\x0a\\xc2\\x9b");
  EXPECT_EQ(Printable("a\tb\r\n", "\t\n"), "a\tb\\x0d\n");
}

}  // namespace
}  // namespace nearbound
