#include "index/filter/filter.h"

#include <algorithm>
#include <charconv>
#include <tao/pegtl.hpp>
#include <tao/pegtl/contrib/parse_tree.hpp>
#include <utility>

#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/timestamp.h"
#include "index/filter/filter_node.h"

namespace nearbound {
namespace {

namespace peg = tao::pegtl;

namespace grammar {

using peg::seq;
using peg::sor;

struct Blank : peg::star<peg::space> {};
template <typename Rule>
struct Token : seq<Rule, Blank> {};
template <char kCharacter>
struct Sign : Token<peg::one<kCharacter>> {};

struct NameStart
    : sor<peg::identifier_first, peg::utf8::range<0x80, 0x10FFFF>> {};
struct NamePart : sor<NameStart, peg::digit, peg::one<'.'>> {};
template <char... kLetters>
struct Word : seq<peg::istring<kLetters...>, peg::not_at<NamePart>, Blank> {};
struct And : Word<'a', 'n', 'd'> {};
struct Or : Word<'o', 'r'> {};
struct Not : Word<'n', 'o', 't'> {};
struct In : Word<'i', 'n'> {};
struct Is : Word<'i', 's'> {};
struct Null : Word<'n', 'u', 'l', 'l'> {};
struct True : Word<'t', 'r', 'u', 'e'> {};
struct False : Word<'f', 'a', 'l', 's', 'e'> {};
struct Between : Word<'b', 'e', 't', 'w', 'e', 'e', 'n'> {};

// Like `Rule`, but failure is an error that says `kWhat` was expected.
template <typename Rule, const char* kWhat>
struct Expected : seq<Rule> {
  static constexpr const char* kExpected = kWhat;
};
template <typename Rule, const char* kWhat>
using Need = peg::must<Expected<Rule, kWhat>>;

constexpr char kQuote[] = "a closing quote";
constexpr char kValue[] =
    "a value: a number, TRUE, FALSE or text in 'single quotes'";
constexpr char kField[] = "a field name";
constexpr char kOpen[] = "'(' and a list of values";
constexpr char kListEnd[] = "',' or ')'";
constexpr char kGroupEnd[] = "AND, OR or ')'";
constexpr char kNull[] = "NULL or NOT NULL";
constexpr char kAnd[] = "AND";
constexpr char kIn[] = "IN and a list field; other tests begin with the field";
constexpr char kTest[] = "=, !=, <, <=, >, >=, IN, BETWEEN or IS";
constexpr char kCondition[] = "a condition, such as price < 10";
constexpr char kEnd[] = "AND, OR or the end of the filter";

template <char kMark>
struct Quoted
    : seq<peg::one<kMark>, peg::star<sor<peg::two<kMark>, peg::not_one<kMark>>>,
          Need<peg::one<kMark>, kQuote>> {};
struct Text : Quoted<'\''> {};
struct QuotedName : Quoted<'"'> {};
struct Name : seq<peg::not_at<sor<And, Or, Not, In, Is, Null, True, False>>,
                  NameStart, peg::star<NamePart>> {};
struct Field : Token<sor<Name, QuotedName>> {};

struct Digits : peg::plus<peg::digit> {};
struct Mantissa : sor<seq<Digits, peg::opt<peg::one<'.'>, peg::opt<Digits>>>,
                      seq<peg::one<'.'>, Digits>> {};
struct Number
    : seq<peg::opt<peg::one<'+', '-'>>, Mantissa,
          peg::opt<peg::one<'e', 'E'>, peg::opt<peg::one<'+', '-'>>, Digits>,
          peg::not_at<NamePart>> {};
struct Value : Need<sor<Token<Text>, Token<Number>, True, False>, kValue> {};

struct Operator
    : sor<peg::string<'<', '='>, peg::string<'>', '='>, peg::string<'!', '='>,
          peg::string<'<', '>'>, peg::one<'=', '<', '>'>> {};
struct Comparison : seq<Token<Operator>, Value> {};
struct Among : seq<peg::opt<Not>, In, Need<Sign<'('>, kOpen>,
                   peg::list<Value, Sign<','>>, Need<Sign<')'>, kListEnd>> {};
struct Within : seq<peg::opt<Not>, Between, Value, Need<And, kAnd>, Value> {};
struct Missing : seq<Is, peg::opt<Not>, Need<Null, kNull>> {};
struct FieldTest
    : seq<Field, Need<sor<Comparison, Among, Within, Missing>, kTest>> {};
struct Contains : seq<Token<sor<Text, Number>>, peg::opt<Not>, Need<In, kIn>,
                      Need<Field, kField>> {};

struct Any;
struct Group : seq<Sign<'('>, Any, Need<Sign<')'>, kGroupEnd>> {};
struct Factor
    : seq<peg::star<Not>, Need<sor<Group, Contains, FieldTest>, kCondition>> {};
struct All : peg::list<Factor, And> {};
struct Any : peg::list<All, Or> {};
struct Whole : seq<Blank, sor<peg::eof, seq<Any, Need<peg::eof, kEnd>>>> {};

template <typename Rule>
using Kept = peg::parse_tree::selector<
    Rule,
    peg::parse_tree::store_content::on<
        Any, All, Factor, FieldTest, Contains, Comparison, Among, Within,
        Missing, Operator, Not, Name, QuotedName, Text, Number, True, False>>;

// Text that counts the parentheses open at the parser's position.
struct Input : peg::memory_input<> {
  using peg::memory_input<>::memory_input;
  mutable int depth = 0;
};

template <typename Rule>
struct Control : peg::normal<Rule> {
  template <typename... States>
  static void start(const Input& input, States&&...) {
    if (std::is_same_v<Rule, Any> && input.depth++ > Filter::kMaxDepth) {
      throw peg::parse_error(
          absl::StrFormat("parentheses nest more than %d deep; flatten them",
                          Filter::kMaxDepth),
          input);
    }
  }

  template <typename... States>
  static void success(const Input& input, States&&...) {
    if (std::is_same_v<Rule, Any>) --input.depth;
  }

  template <typename... States>
  [[noreturn]] static void raise(const Input& input, States&&...) {
    throw peg::parse_error(std::string("expected ") + Rule::kExpected, input);
  }
};

}  // namespace grammar

using Syntax = peg::parse_tree::node;
using Kind = Filter::Node::Kind;

[[noreturn]] void Refuse(const Syntax& syntax, const std::string& reason) {
  throw peg::parse_error(reason, syntax.begin());
}

std::string Unquote(const Syntax& syntax) {
  const std::string quoted = syntax.string();
  const std::string mark(1, quoted[0]);
  return absl::StrReplaceAll(quoted.substr(1, quoted.size() - 2),
                             {{mark + mark, mark}});
}

std::string FieldName(const Syntax& syntax) {
  return syntax.is_type<grammar::Name>() ? syntax.string() : Unquote(syntax);
}

template <typename T>
bool ReadWhole(std::string_view text, T& number) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end;
}

// The key of a value, which is also noted in `node`.
std::string ReadKey(const Syntax& syntax, Filter::Node& node) {
  if (syntax.is_type<grammar::Text>()) {
    node.literals.push_back({KeyKind::kString, Unquote(syntax)});
    return KeyOf(node.literals.back().text);
  }
  if (!syntax.is_type<grammar::Number>()) {
    const bool value = syntax.is_type<grammar::True>();
    node.literals.push_back({KeyKind::kBool, value ? "true" : "false"});
    return KeyOf(value);
  }
  node.literals.push_back({KeyKind::kNumber, syntax.string()});
  std::string_view text = syntax.string_view();
  if (text.starts_with('+')) text.remove_prefix(1);
  if (int64_t integer = 0; ReadWhole(text, integer)) return KeyOf(integer);
  if (double real = 0; ReadWhole(text, real)) return KeyOf(real);
  Refuse(syntax, "the number does not fit a double");
}

// The same, followed by its key as a time if it is text that spells one.
std::vector<std::string> ReadKeys(const Syntax& syntax, Filter::Node& node) {
  std::vector<std::string> keys = {ReadKey(syntax, node)};
  if (const auto time = ParseTimestamp(node.literals.back().text))
    keys.push_back(KeyOf(*time));
  return keys;
}

// The keys of a value that others are to be ordered against.
std::vector<std::string> ReadBoundary(const Syntax& syntax,
                                      Filter::Node& node) {
  node.form = Filter::Node::Form::kOrder;
  std::vector<std::string> keys = ReadKeys(syntax, node);
  if (keys[0].size() > 1 + kOrderedStringBytes) {
    Refuse(syntax, absl::StrFormat("text to order by is limited to %d bytes; "
                                   "shorten it, or test for equality",
                                   kOrderedStringBytes));
  }
  return keys;
}

void AddRange(KeyRange range, Filter::Node& node) {
  KeyRange kind = KeyRange::OfSameKind(range.begin);
  node.matching.push_back(std::move(range));
  if (std::ranges::count(node.comparable, kind.begin, &KeyRange::begin) == 0)
    node.comparable.push_back(std::move(kind));
}

void ReadEquality(const Syntax& value, Filter::Node& node) {
  for (const std::string& key : ReadKeys(value, node))
    AddRange(KeyRange::Only(key), node);
}

void ReadComparison(std::string_view sign, const Syntax& value,
                    Filter::Node& node) {
  if (sign == "=" || sign == "!=" || sign == "<>") {
    node.negated = sign != "=";
    return ReadEquality(value, node);
  }
  for (const std::string& key : ReadBoundary(value, node)) {
    const KeyRange equal = KeyRange::Only(key);
    KeyRange range = KeyRange::OfSameKind(key);
    if (sign[0] == '<') range.end = sign == "<" ? equal.begin : equal.end;
    if (sign[0] == '>') range.begin = sign == ">" ? equal.end : equal.begin;
    AddRange(std::move(range), node);
  }
}

void ReadBetween(const Syntax& low, const Syntax& high, Filter::Node& node) {
  const std::vector<std::string> lows = ReadBoundary(low, node);
  const std::vector<std::string> highs = ReadBoundary(high, node);
  if (lows[0][0] != highs[0][0])
    Refuse(high, "expected a value of the same type as the first");
  for (size_t i = 0; i < std::min(lows.size(), highs.size()); ++i)
    AddRange({lows[i], KeyRange::Only(highs[i]).end}, node);
}

// A lone value counts as a list of one.
Filter::Node ReadContains(const Syntax& value, const Syntax& field) {
  Filter::Node node{.kind = Kind::kTest,
                    .field = FieldName(field),
                    .form = Filter::Node::Form::kElement};
  const std::string key = ReadKey(value, node);
  AddRange(KeyRange::Only(key), node);
  node.matching.push_back(KeyRange::Only(ElementKey(key)));
  node.comparable.push_back(KeyRange::OfKinds(KeyKind::kList, KeyKind::kList));
  return node;
}

// The children of `syntax` but for its NOTs, each of which flips `negated`.
std::vector<const Syntax*> Parts(const Syntax& syntax, bool& negated) {
  std::vector<const Syntax*> parts;
  for (const auto& child : syntax.children) {
    if (child->is_type<grammar::Not>()) {
      negated = !negated;
    } else {
      parts.push_back(child.get());
    }
  }
  return parts;
}

Filter::Node ReadFieldTest(const Syntax& field, const Syntax& test) {
  Filter::Node node{.kind = Kind::kTest, .field = FieldName(field)};
  const std::vector<const Syntax*> parts = Parts(test, node.negated);
  if (test.is_type<grammar::Comparison>()) {
    ReadComparison(parts[0]->string_view(), *parts[1], node);
  } else if (test.is_type<grammar::Among>()) {
    for (const Syntax* value : parts) ReadEquality(*value, node);
  } else if (test.is_type<grammar::Within>()) {
    ReadBetween(*parts[0], *parts[1], node);
  } else {
    node.kind = Kind::kPresent;
    node.negated = !node.negated;
    node.matching = {KeyRange::OfKinds(KeyKind::kBool, KeyKind::kList)};
  }
  return node;
}

Filter::Node Read(const Syntax& syntax) {
  bool negated = false;
  const std::vector<const Syntax*> parts = Parts(syntax, negated);
  Filter::Node node{.kind = syntax.is_type<grammar::Any>() ? Kind::kOr
                                                           : Kind::kAnd};
  if (syntax.is_type<grammar::FieldTest>()) {
    node = ReadFieldTest(*parts[0], *parts[1]);
  } else if (syntax.is_type<grammar::Contains>()) {
    node = ReadContains(*parts[0], *parts[1]);
  } else if (parts.size() == 1) {
    node = Read(*parts[0]);
  } else {
    for (const Syntax* part : parts) node.operands.push_back(Read(*part));
  }
  node.negated ^= negated;
  return node;
}

}  // namespace

absl::StatusOr<Filter> Filter::Has(const std::string& field, bool present) {
  return Parse(absl::StrFormat("\"%s\" IS %s",
                               absl::StrReplaceAll(field, {{"\"", "\"\""}}),
                               present ? "NOT NULL" : "NULL"));
}

Filter Filter::And(const Filter& other) const {
  if (matches_all()) return other;
  if (other.matches_all()) return *this;
  Filter both;
  both.key_ = absl::StrFormat("(%s) AND (%s)", key_, other.key_);
  both.root_ = std::make_shared<Node>(
      Node{.kind = Kind::kAnd, .operands = {*root_, *other.root_}});
  return both;
}

absl::StatusOr<Filter> Filter::Parse(std::string_view text) {
  if (text.size() > kMaxBytes) {
    return InvalidArgument(
        "the filter has %d bytes; the limit is %d. Shorten it, or split the "
        "request.",
        text.size(), kMaxBytes);
  }
  Filter filter;
  if (text.empty()) return filter;
  try {
    grammar::Input input(text.data(), text.size(), "");
    const auto tree =
        peg::parse_tree::parse<grammar::Whole, grammar::Kept, peg::nothing,
                               grammar::Control>(input);
    if (tree->children.empty()) return filter;
    filter.root_ = std::make_shared<Node>(Read(*tree->children[0]));
  } catch (const peg::parse_error& error) {
    return InvalidArgument("in the filter at position %d: %s",
                           error.positions()[0].byte + 1, error.message());
  }
  filter.key_ = text;
  return filter;
}

}  // namespace nearbound
