#include "index/filter/filter.h"

#include <algorithm>
#include <optional>
#include <random>

#include "absl/strings/str_join.h"
#include "base/timestamp.h"
#include "tests/index/twin.h"

namespace nearbound {
namespace {

using List = std::vector<std::string>;
using namespace std::string_literals;

class FilterTest : public testing::Test {
 protected:
  void Add(const std::string& id, Metadata metadata) {
    twin_.Apply({{id}, {0}, {std::move(metadata)}});
  }

  std::string Matches(const std::string& text) {
    const auto filter =
        fields_ ? Filter::Parse(text, *fields_) : Filter::Parse(text);
    if (!filter.ok()) return filter.status().ToString();
    const auto snapshot = twin_.index().Pin();
    const auto ids = snapshot->List(*filter, "", 1 << 20).value();
    EXPECT_EQ(snapshot->Count(*filter).value(), ids.size());
    return absl::StrJoin(List(ids.begin(), ids.end()), " ");
  }

  Twin twin_{Euclidean(1)};
  std::optional<Fields> fields_;
};

TEST_F(FilterTest, ReadsLikeSql) {
  Add("a", {{"brand", "acme"s},
            {"price", int64_t{5}},
            {"tags", List{"red", "big", "red"}}});
  Add("b",
      {{"brand", "o'neil"s}, {"price", 10.5}, {"new", true}, {"tags", List{}}});
  Add("c", {{"price", "free"s},
            {"new", false},
            {"tags", "red"s},
            {"in \"x\"", 1.0},
            {"größe.eu", 2.0}});
  Add("d", {});
  const std::pair<std::string, std::string> cases[] = {
      {"", "a b c d"},
      {" \n", "a b c d"},
      {"brand = 'acme' AND price < 10", "a"},
      {"brand='o''neil'", "b"},
      {"brand != 'acme'", "b"},
      {"brand <> 'acme'", "b"},
      {"NOT brand = 'acme'", "b"},
      {"not NOT brand = 'acme'", "a"},
      {"brand > 'acme'", "b"},
      {"Brand = 'acme'", ""},
      {"price >= 5.0", "a b"},
      {"price > +5", "b"},
      {"price <= 1.05e1", "a b"},
      {"price > -.5", "a b"},
      {"price BETWEEN 5 AND 10", "a"},
      {"price NOT BETWEEN 5 AND 10 AND new = TRUE", "b"},
      {"price BETWEEN 11 AND 1", ""},
      {"price IN (5, 'free')", "a c"},
      {"price NOT IN (5, 6)", "b"},
      {"new = false", "c"},
      {"new IS NULL", "a d"},
      {"tags is not null", "a b c"},
      {"'red' IN tags", "a c"},
      {"'red' NOT IN tags", "b"},
      {"tags = 'red'", "c"},
      {"new = true OR brand = 'acme' AND price < 0", "b"},
      {"(new = true OR brand = 'acme') AND price < 6", "a"},
      {"NOT (new = true AND price < 0)", "a b c"},
      {"NOT (new = true OR price < 0)", ""},
      {R"("in ""x""" = 1)", "c"},
      {"größe.eu = 2", "c"},
      {"notes IS NULL AND order IS NULL", "a b c d"},
  };
  for (const auto& [text, ids] : cases) EXPECT_EQ(Matches(text), ids) << text;
}

TEST_F(FilterTest, ComparesIntegersAndDoublesExactly) {
  Add("a", {{"n", int64_t{1} << 53}});
  Add("b", {{"n", (int64_t{1} << 53) + 1}});
  Add("c", {{"n", 9007199254740992.0}});
  Add("d", {{"n", std::numeric_limits<int64_t>::max()}});
  Add("e", {{"n", std::numeric_limits<int64_t>::min()}});
  Add("f", {{"n", -0.0}});
  EXPECT_EQ(Matches("n = 9007199254740993"), "b");
  EXPECT_EQ(Matches("n = 9007199254740992.0"), "a c");
  EXPECT_EQ(Matches("n > 9007199254740992.0 AND n < 9223372036854775808"),
            "b d");
  EXPECT_EQ(Matches("n < -9223372036854775807"), "e");
  EXPECT_EQ(Matches("n = 0"), "f");
}

TEST_F(FilterTest, TellsLongStringsApart) {
  const std::string stem(64, 'x');
  Add("a", {{"s", stem}});
  Add("b", {{"s", stem + "1"}});
  Add("c", {{"s", stem + "2"}});
  EXPECT_EQ(Matches("s = '" + stem + "1'"), "b");
  EXPECT_EQ(Matches("s > '" + stem + "'"), "b c");
  EXPECT_THAT(Matches("s > '" + stem + "1'"),
              testing::HasSubstr("limited to 64 bytes"));
}

TEST_F(FilterTest, ComparesTimesAsTimesAndTextAsText) {
  Add("a", {{"at", *ParseTimestamp("2024-03-01T23:30:00-05:00")}});
  Add("b", {{"at", *ParseTimestamp("2024-03-02")}});
  Add("c", {{"at", *ParseTimestamp("1969-12-31 23:59:59.5")}});
  Add("d", {{"at", "2024-03-01T23:30:00-05:00"s}});
  EXPECT_EQ(Matches("at >= '2024-03-02T00:00:00Z'"), "a b");
  EXPECT_EQ(Matches("at = '2024-03-02 05:30+01'"), "a");
  EXPECT_EQ(Matches("at != '2024-03-02'"), "a c d");
  EXPECT_EQ(Matches("at BETWEEN '1969-12-31T23:59:59.25' AND '1970-01-01'"),
            "c");
}

TEST_F(FilterTest, LooksInListsOfIntegers) {
  Add("a", {{"sizes", std::vector<int64_t>{38, -1}}});
  Add("b", {{"sizes", std::vector<int64_t>{}}});
  Add("c", {{"sizes", List{"38"}}});
  Add("d", {});
  EXPECT_EQ(Matches("38 IN sizes"), "a");
  EXPECT_EQ(Matches("-1 NOT IN sizes"), "b c");
  EXPECT_EQ(Matches("'38' IN sizes"), "c");
}

TEST_F(FilterTest, FiltersOnIdsUnlessAFieldHasThatName) {
  const std::string stem(70, 'x');
  for (const std::string& id : {"a"s, "b"s, "é"s, stem + "1", stem + "2"})
    Add(id, {{"id", "b"s}});
  fields_.emplace();
  EXPECT_EQ(Matches("id IN ('a', 'b', 'c')"), "a b");
  EXPECT_EQ(Matches("id = '" + stem + "2'"), stem + "2");
  EXPECT_EQ(Matches("id != 'a' AND id < 'c'"), "b");
  EXPECT_EQ(Matches("id > 'y'"), "é");
  EXPECT_EQ(Matches("id BETWEEN 'b' AND 'a' OR id IS NULL"), "");
  EXPECT_EQ(Matches("id = 'a'"), "a");
  fields_ = {{"id", {FieldType::kText}}};
  EXPECT_EQ(Matches("id = 'a'"), "");
}

TEST(FilterParseTest, UnknownFieldsAndWrongTypesAreRefusedWithTheCure) {
  using enum FieldType;
  const Fields fields = {{"price", {kDouble}},        {"label", {kInteger}},
                         {"code", {kText}},           {"tags", {kTextList}},
                         {"at", {kTimestamp}},        {"new", {kBool}},
                         {"size", {kText, kInteger}}, {"empty", {}}};
  const std::pair<std::string, std::string> cases[] = {
      {"Price IS NULL", "Did you mean \"price\"?"},
      {"price < 1 OR NOT lable = 'x'", "Did you mean \"label\"?"},
      {"ID = 'a'", "Did you mean \"id\"?"},
      {"colour = 'red'", R"(It has "at", "code")"},
      {"label = '3'", "Write 3 without quotes"},
      {"label IN (1, 'x')", "holds integers"},
      {"code = 7", "Write '7' in quotes"},
      {"id = 7", "Write '7' in quotes"},
      {"tags = 'red'", "write 'red' IN tags"},
      {"3 IN tags", "Write '3' in quotes"},
      {"at > '01/02/2024'", "such as '2024-03-01'"},
      {"at > 2024", "such as '2024-03-01'"},
      {"new = 1", "TRUE or FALSE"},
      {"size = TRUE", "holds text and integers"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(FailsWith(Filter::Parse(text, fields),
                          absl::StatusCode::kInvalidArgument, message))
        << text;
  }
  EXPECT_OK(Filter::Parse(
      "price = 1 AND label < 1.5 AND size IN (5, 'L') AND 'x' IN code AND "
      "code > '2024-03-01' AND 1 IN empty AND tags IS NULL",
      fields));
}

TEST(FilterParseTest, ErrorsGiveThePositionAndWhatWasExpected) {
  const std::pair<std::string, std::string> cases[] = {
      {"price", "position 6: expected =, !="},
      {"price < ", "position 9: expected a value"},
      {"brand = \"acme\"", "position 9: expected a value"},
      {"a = NULL", "position 5: expected a value"},
      {"a = 1x", "position 5: expected a value"},
      {"a = 'x", "position 7: expected a closing quote"},
      {"a = 1 AND", "position 10: expected a condition"},
      {"a = 1 b = 2", "position 7: expected AND, OR or the end"},
      {"(a = 1", "position 7: expected AND, OR or ')'"},
      {"a IN 1", "position 6: expected '('"},
      {"a IN (1 2)", "position 9: expected ',' or ')'"},
      {"a IS 1", "position 6: expected NULL"},
      {"'x' = a", "position 5: expected IN"},
      {"a BETWEEN 1 AND 'x'", "position 17: expected a value of the same type"},
      {"a = 1e999", "position 5: the number does not fit"},
      {std::string(4097, ' '), "the limit is 4096"},
      {std::string(4000, '('), "more than 32 deep"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(FailsWith(Filter::Parse(text),
                          absl::StatusCode::kInvalidArgument, message))
        << text;
  }
  const std::string deepest =
      std::string(32, '(') + "a = 1" + std::string(32, ')');
  EXPECT_OK(Filter::Parse(deepest + " OR " + deepest));
  EXPECT_FALSE(Filter::Parse("(" + deepest + ")").ok());
}

// A filter's text beside its value for an item: 0, 1 (unknown) or 2 (true).
struct Condition {
  std::string text;
  std::function<int(const Metadata&)> value;
};

Condition RandomTest(std::mt19937& random) {
  const std::string field(1, 'a' + random() % 3);
  const int64_t bound = random() % 100;
  const int kind = random() % 6;
  const std::string number = std::to_string(bound);
  const std::string texts[] = {
      field + " < " + number,
      field + " >= " + number,
      field + " != " + number,
      field + " BETWEEN " + number + " AND 80",
      field + " IS NULL",
      "'" + std::to_string(bound % 4) + "' IN " + field};
  return {texts[kind], [=](const Metadata& metadata) {
            const auto entry = std::ranges::find(metadata, field,
                                                 &Metadata::value_type::first);
            if (kind == 4) return entry == metadata.end() ? 2 : 0;
            if (entry == metadata.end()) return 1;
            if (const auto* list = std::get_if<List>(&entry->second)) {
              if (kind != 5) return 1;
              return std::ranges::count(*list, std::to_string(bound % 4)) > 0
                         ? 2
                         : 0;
            }
            if (kind == 5) return 1;
            const auto* real = std::get_if<double>(&entry->second);
            const double x = real ? *real : std::get<int64_t>(entry->second);
            const bool truths[] = {x < bound, x >= bound, x != bound,
                                   x >= bound && x <= 80};
            return truths[kind] ? 2 : 0;
          }};
}

Condition RandomCondition(std::mt19937& random, int depth) {
  if (depth == 0) return RandomTest(random);
  const Condition a = RandomCondition(random, depth - 1);
  const Condition b = RandomCondition(random, random() % depth);
  const int kind = random() % 3;
  if (kind == 0) {
    return {"NOT (" + a.text + ")",
            [=](const Metadata& m) { return 2 - a.value(m); }};
  }
  return {"(" + a.text + (kind == 1 ? ") AND (" : ") OR (") + b.text + ")",
          [=](const Metadata& m) {
            return kind == 1 ? std::min(a.value(m), b.value(m))
                             : std::max(a.value(m), b.value(m));
          }};
}

Metadata RandomMetadata(std::mt19937& random) {
  Metadata metadata;
  for (const char* field : {"a", "b", "c"}) {
    const int kind = random() % 6;
    if (kind < 2)
      metadata.emplace_back(field, static_cast<int64_t>(random() % 100));
    if (kind == 2) metadata.emplace_back(field, random() % 200 / 2.0);
    if (kind == 3) {
      metadata.emplace_back(field, List{std::to_string(random() % 4),
                                        std::to_string(random() % 4)});
    }
  }
  return metadata;
}

TEST_F(FilterTest, RandomFiltersAgreeWithTheirDefinitionThroughChurn) {
  std::mt19937 random(7);
  for (int round = 0; round < 25; ++round) {
    Changes changes =
        Numbered(std::vector<float>(1 + random() % 900), 1, random() % 3000);
    for (size_t i = 0; i < changes.ids.size(); ++i)
      changes.metadata.push_back(RandomMetadata(random));
    twin_.Apply(changes);
    twin_.Apply(
        {.deleted = Numbered(std::vector<float>(30), 1, random() % 3000).ids});
    Changes update = {
        .updated =
            Numbered(std::vector<float>(1 + random() % 500), 1, random() % 3000)
                .ids};
    for (size_t i = 0; i < update.updated.size(); ++i)
      update.updated_metadata.push_back(RandomMetadata(random));
    twin_.Apply(update);
    if (round % 6 == 5) twin_.Settle();
    for (int trial = 0; trial < 8; ++trial) {
      const Condition condition = RandomCondition(random, trial % 4);
      List expected;
      for (const auto& [id, item] : twin_.items()) {
        if (condition.value(item.metadata) == 2) expected.push_back(id);
      }
      ASSERT_EQ(Matches(condition.text), absl::StrJoin(expected, " "))
          << "round " << round << ": " << condition.text;
    }
  }
}

TEST_F(FilterTest, PagesListEachIdOnceInByteOrder) {
  for (const size_t first : {0, 150, 100, 290}) {
    twin_.Apply(Numbered(std::vector<float>(200 - first / 2), 1, first));
  }
  Add("\xC3\xA9", {});
  const auto snapshot = twin_.index().Pin();
  List listed;
  while (true) {
    const auto page =
        snapshot->List({}, listed.empty() ? "" : listed.back(), 7).value();
    ASSERT_LE(page.size(), 7);
    if (page.empty()) break;
    listed.insert(listed.end(), page.begin(), page.end());
  }
  List expected;
  for (const auto& [id, item] : twin_.items()) expected.push_back(id);
  EXPECT_EQ(listed, expected);
}

}  // namespace
}  // namespace nearbound
