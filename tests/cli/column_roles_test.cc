#include "tests/cli/item_fixture.h"

namespace nearbound {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ColumnRolesTest : public ItemFixture {
 protected:
  // Makes the destination a collection that has items of two dimensions.
  void Fill(std::initializer_list<const char*> vector_columns = {}) {
    v1::Collection& collection = destination.collection;
    collection.set_name("c");
    collection.set_dimension(2);
    collection.set_item_count(1);
    for (const char* name : vector_columns) collection.add_vector_columns(name);
  }
};

TEST_F(ColumnRolesTest, AListIsTheVectorAndACountIsNot) {
  for (const char* saved : {
           "id,n_tokens,embeddings\na,2,\"[0.1, 0.9, 0.3]\"\n",
           "id,n_tokens,values\na,2,\"{0.1,0.9,0.3}\"\n",
           R"({"id":"a","n_tokens":2,"embeddings":[0.1,0.9,0.3]})",
       }) {
    EXPECT_EQ(Read(saved),
              "{'id':'a','vector':[0.1,0.9,0.3],'metadata':{'n_tokens':2}}");
  }
  EXPECT_EQ(Read("sizes,code\n[1 2],[0.5 1]\n"),
            "{'id':'0','vector':[0.5,1],'metadata':{'sizes':[1,2]}}");
}

TEST_F(ColumnRolesTest, RefusesToChooseAmongVectors) {
  for (const char* saved : {
           "id,title_vec,body_vec\na,[0.5 1],[2.5 1]\n",
           "id,vector,embedding\na,[0.5 1],[2.5 1]\n",
           "id,d1,d2,embeddings\na,1,2,[2.5 1]\n",
           "id,v0,v1,d0,d1\na,1,2,3,4\n",
           "id,x,y,counts\na,1,2,[3 4]\n",
           "id,f1,f2,price\na,1,2,3\n",
           "id,text,n_tokens\na,hello,1\n",
           "movie,f1,f2\n7,1,2\n",
           R"({"id":"a","price":1,"stock":2})",
       }) {
    EXPECT_THAT(Read(saved),
                AllOf(HasSubstr("line 1: "), HasSubstr("--vector-columns")))
        << saved;
  }
}

TEST_F(ColumnRolesTest, RefusesToChooseAmongIds) {
  for (const char* saved : {
           "movieId,f1,f2\n7,1,2\n",
           "_id,vector\nx,[1]\n",
           "id,ID,vector\na,b,[1]\n",
           "item,x,y\n7,0.5,1\n9,1,2.5\n4,1,1\n",
       }) {
    EXPECT_THAT(Read(saved), HasSubstr("--id-column")) << saved;
  }
  EXPECT_EQ(Read("movieId,f1,f2\n7,1,2\n", {.id_column = "movieid"}),
            "{'id':'7','vector':[1,2]}");
  EXPECT_EQ(Read("movieId,f1,f2\n7,1,2\n", {.has_ids = false}),
            "{'id':'0','vector':[1,2],'metadata':{'movieId':7}}");
  EXPECT_EQ(Show({.path = Save("vectors", "1,2.5\n"),
                  .metadata_path = Save("metadata", "id,userId\na,3\n")}),
            "{'id':'a','vector':[1,2.5],'metadata':{'userId':3}}");
}

TEST_F(ColumnRolesTest, KeepsLabelsAndCodesOutOfTheVector) {
  EXPECT_EQ(Read("id,x,grid,label,zip,user_id,shopId\na,1,5,2,00501,4,6\n"),
            "{'id':'a','vector':[1,5],'metadata':{'label':2,'shopId':6,"
            "'user_id':4,'zip':'00501'}}");
}

TEST_F(ColumnRolesTest, OnlyColumnsWithNamesOfTheirOwnAreRemembered) {
  EXPECT_THAT(Survey("id,w,W\na,1,2\n").vector_columns, ElementsAre("w", "W"));
  for (const char* saved : {"v0,v1\n1,2\n", "vector\n[1 2]\n", "1,2.5\n"}) {
    EXPECT_THAT(Survey(saved).vector_columns, IsEmpty()) << saved;
  }
}

TEST_F(ColumnRolesTest, MatchesRememberedColumnsByName) {
  Fill({"width", "height"});
  for (const auto use : {Destination::kImport, Destination::kQueries}) {
    destination.use = use;
    for (const char* saved : {
             "id,height,width\na,2,1\n",
             "HEIGHT;Id;Width\n2;a;1\n",
             "id,v0,v1\na,1,2\n",
             "id,vector\na,[1 2]\n",
             R"({"height":2,"width":1,"id":"a"})",
         }) {
      EXPECT_EQ(Read(saved), "{'id':'a','vector':[1,2]}") << saved;
    }
    EXPECT_THAT(Read("id,width,depth\na,1,2\n"),
                HasSubstr("\"height\", which this file lacks"));
    EXPECT_THAT(Read("id,width,height,vector\na,1,2,[3 4]\n"),
                HasSubstr("--vector-columns"));
  }
}

TEST_F(ColumnRolesTest, GivenColumnsStandInForRememberedOnes) {
  Fill({"width", "height"});
  const auto read = [&](const std::string& header) {
    return Read(header + "\n2,1\n", {.vector_columns = {"h", "width"}});
  };
  EXPECT_THAT(read("h,width"), HasSubstr("\"width\" is column 1"));
  EXPECT_EQ(Read("h,w\n2,1\n", {.vector_columns = {"w", "h"}}),
            "{'id':'0','vector':[1,2]}");
  EXPECT_EQ(Read("height,width\n2,1\n", {.vector_columns = {"height..width"}}),
            "{'id':'0','vector':[1,2]}");
}

TEST_F(ColumnRolesTest, NumbersDoNotReplaceVectorsThatHadNoColumns) {
  Fill();
  const std::string saved = "id,price,stock\na,9.5,3\n";
  EXPECT_THAT(Read(saved), HasSubstr("nearbound update"));
  EXPECT_EQ(Read(saved, {.vector_columns = {"price", "stock"}}),
            "{'id':'a','vector':[9.5,3]}");
  Remember("price", {v1::Field::DOUBLE});
  Remember("stock", {v1::Field::INTEGER});
  destination.use = Destination::kQueries;
  EXPECT_THAT(Read(saved), HasSubstr("no column holds a vector"));
}

TEST_F(ColumnRolesTest, AnUpdateIgnoresOnlyWhatIsAVector) {
  Fill();
  destination.use = Destination::kUpdate;
  for (const char* saved :
       {"id,v0,v1,n\na,1,2,3\n", "id,vec,n\na,[0.5 1],3\n"}) {
    EXPECT_EQ(Read(saved), "{'id':'a','metadata':{'n':3}}") << saved;
  }
  EXPECT_EQ(Read("id,d0,embedding\na,1,small\n"),
            "{'id':'a','metadata':{'d0':1,'embedding':'small'}}");
}

TEST_F(ColumnRolesTest, QueriesKeepOnlyTheirLabel) {
  Remember("label", {v1::Field::INTEGER});
  Remember("price", {v1::Field::DOUBLE});
  destination.use = Destination::kQueries;
  destination.label_field = "label";
  EXPECT_EQ(Read("movieId,v0,Label,price\n7,1,2.0,dear\n"),
            "{'id':'0','vector':[1],'metadata':{'label':2}}");
}

}  // namespace
}  // namespace nearbound
