#include "cli/files/judgement_file.h"

#include "absl/strings/str_cat.h"
#include "cli/files/cells.h"
#include "cli/files/item_writer.h"
#include "tests/cli/file_fixture.h"

namespace nearbound {
namespace {

using testing::HasSubstr;

class JudgementFileTest : public FileFixture {
 protected:
  // Such as "1 2 yes;", with any provenance and blank count, or the error.
  std::string Read(const std::string& bytes,
                   JudgementFileOptions options = {}) {
    options.path = Save("pairs", bytes);
    auto file = JudgementFile::Open(options);
    if (!file.ok()) return file.status().ToString();
    std::string text;
    for (v1::Judgement judgement;;) {
      const absl::StatusOr<bool> found = file->Next(judgement);
      if (!found.ok()) return found.status().ToString();
      if (!*found) break;
      for (const v1::Point* point : PointsOf(judgement)) {
        text += point->id() + VectorText(point->vector().values()) + " ";
      }
      if (judgement.has_pair())
        text += judgement.pair().similar() ? "yes" : "no";
      if (judgement.source() == v1::Judgement::SUGGESTED) {
        absl::StrAppend(&text, " by ", judgement.model_version());
      }
      text += ";";
    }
    if (file->blank_count() > 0) absl::StrAppend(&text, file->blank_count());
    return text;
  }
};

TEST_F(JudgementFileTest, ReadsPairsAsPeopleSaveThem) {
  for (const char* saved : {
           "a,b,similar\n007,7,1\n7e0,07,0\n",
           "007,7,yes\n7e0,07,no\n",
           "\ufeffA;B; Similar \r\n007;7;TRUE\r\n\r\n7e0;07;FALSE\r\n",
           "Judged in May\n\n,a,b,similar\n0,007,7,1.0\n1,7e0,07,0.0\n",
           "similar\tnote\tb\ta\n Y \tsure\t7\t007\nn\t\t07\t7e0\n",
           "query-id\tcorpus-id\tscore\n007\t7\t1\n7e0\t07\t0\n",
           "007 0 7 1\n7e0 Q0 07 0\n",
           R"([{"a":"007","b":7,"label":1}, {"a":"7e0","b":"07","label":0}])",
           "a, b, label\n007, 7, 1\n7e0, 07, -1\n",
           R"({"a":"007","b":7,"similar":true}
              {"a":"7e0","b":"07","similar":0})",
       }) {
    EXPECT_EQ(Read(saved), "007 7 yes;7e0 07 no;") << saved;
  }
}

TEST_F(JudgementFileTest, ItemsMayBeNamedLikeColumns) {
  EXPECT_EQ(Read("a,b,1\nb,c,0\n"), "a b yes;b c no;");
  EXPECT_EQ(Read("a,b,similar\na,b,1\n"), "a b yes;");
}

TEST_F(JudgementFileTest, ReadsTripletsAndInlineVectors) {
  EXPECT_EQ(Read("anchor,nearer,farther\n1,2,3\n"), "1 2 3 ;");
  EXPECT_EQ(Read("negative,anchor,positive\n3,1,2\n"), "1 2 3 ;");
  EXPECT_EQ(Read("a_vector,b,similar\n\"[1, 2.5]\",x,1\n"), "[1,2.5] x yes;");
  EXPECT_EQ(Read("{\"anchor\":[1,2],\"nearer\":\"x\",\"farther\":\"y\"}"),
            "[1,2] x y ;");
}

TEST_F(JudgementFileTest, SkipsAndCountsBlankLabels) {
  EXPECT_EQ(Read("a,b,similar\n1,2,\n1,3, \n1,4\n1,5,no\n"), "1 5 no;3");
  EXPECT_EQ(Read("a,b,similar\n1,2,n/a\n1,3,NaN\n1,5,no\n"), "1 5 no;2");
}

TEST_F(JudgementFileTest, GradesNeedAThreshold) {
  const std::string graded = "a;b;score\nx;y;1\nx;z;2,5\n";
  EXPECT_THAT(Read(graded), HasSubstr("line 3: the label \"2,5\" is a grade"));
  EXPECT_THAT(Read(graded), HasSubstr("--threshold"));
  EXPECT_EQ(Read(graded, {.threshold = 2.5}), "x y no;x z yes;");
}

TEST_F(JudgementFileTest, ColumnsAreChosenByNameOrPosition) {
  const std::string table = "match,right,left\n1,y,x\n";
  EXPECT_THAT(Read(table), HasSubstr("--columns"));
  EXPECT_EQ(Read(table, {.columns = {"Left", "right", "match"}}), "x y yes;");
  EXPECT_EQ(Read("1,y,x,z\n", {.columns = {"3", "2", "1"}}), "x y yes;");
  EXPECT_EQ(
      Read(table, {.columns = {"left", "right", "match"}, .triplets = true}),
      "x y 1 ;");
  EXPECT_THAT(Read(table, {.columns = {"left", "right", "same"}}),
              HasSubstr("no column \"same\""));
}

TEST_F(JudgementFileTest, NumberedQueriesAreNotTakenForItems) {
  const std::string queries = Save("queries", "id,v0,v1\n1,0.5,2\n");
  for (const char* saved : {"1 0 7 1\n", "query-id,corpus-id,score\n1,7,1\n"}) {
    EXPECT_THAT(Read(saved), HasSubstr("--query-file"));
    EXPECT_EQ(Read(saved, {.query_path = queries}), "[0.5,2] 7 yes;");
  }
  EXPECT_EQ(Read("1 0 7 1\n", {.columns = {"1", "3", "4"}}), "1 7 yes;");
  EXPECT_EQ(Read("q1 0 7 1\nq1 0 8 0\n"), "q1 7 yes;q1 8 no;");
  EXPECT_THAT(Read("2 0 7 1\n", {.query_path = queries}),
              HasSubstr("no query with the id \"2\""));
}

TEST_F(JudgementFileTest, NamesTheLineAndTheCause) {
  EXPECT_THAT(Read("a,b,similar\n1,2,1\n1,3,maybe\n"),
              HasSubstr("line 3: the label \"maybe\""));
  EXPECT_THAT(Read("a,b,similar\n1,2,0.5\n"), HasSubstr("line 2: the label"));
  EXPECT_THAT(Read("a,b\n1,2\n"), HasSubstr("no column named similar"));
  EXPECT_THAT(Read("a,b,similar\n1,,1\n"), HasSubstr("line 2: the row needs"));
  EXPECT_THAT(Read("w,x,y,z\n1,2,3,4\n"),
              HasSubstr("line 1: there is no header"));
  EXPECT_THAT(Read("a_vector,b,similar\n[nan],x,1\n"), HasSubstr("NaN"));
}

TEST_F(JudgementFileTest, SuggestedIdsSurviveASpreadsheet) {
  EXPECT_EQ(SuggestedIdCell("12"), "12");
  EXPECT_EQ(SuggestedIdCell("007"), "'007");
  EXPECT_EQ(SuggestedIdCell("=1+1"), "'=1+1");
  for (const char* id : {"12", "007", "'007", "'12", "7e0", "1-2", "=x", "'=x",
                         "-5", "-05", "'a", "TRUE", "1234567890123456789"}) {
    EXPECT_EQ(
        Read("a,b,similar,distance,source,model_version\n" +
             CsvLine({SuggestedIdCell(id), "x", "1", "0", "suggested", "3"})),
        absl::StrCat(id, " x yes by 3;"));
  }
}

}  // namespace
}  // namespace nearbound
