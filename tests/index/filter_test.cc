#include "index/filter/filter.h"

#include <algorithm>
#include <optional>
#include <random>

#include "absl/strings/str_join.h"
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
    const auto filter = Filter::Parse(text);
    if (!filter.ok()) return filter.status().ToString();
    const auto snapshot = twin_.index().Pin();
    const auto ids = snapshot->List(*filter, "", 1 << 20).value();
    EXPECT_EQ(snapshot->Count(*filter).value(), ids.size());
    return absl::StrJoin(List(ids.begin(), ids.end()), " ");
  }

  Twin twin_{Euclidean(1)};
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
