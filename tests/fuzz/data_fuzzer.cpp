// A libFuzzer target for the table and lag parsers; `tests/fuzz/run` builds and runs it. The first
// line of an input is an entry of `inputs`, and the rest is a file.
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "../../plugins/data/delimited/table.hpp"
#include "bann/error.hpp"
#include "bann/frame.hpp"

namespace {

using namespace bann;

void require(bool holds) {
  if (!holds) std::abort();
}

/// Each bit sets one of the reader's keys.
delimited::Settings settings_of(std::uint8_t bits) {
  delimited::Settings settings{.source = "fuzz"};
  if ((bits & 1U) != 0) settings.earliest_year = 1950;
  if ((bits & 2U) != 0) settings.date_order = delimited::DateOrder::day_first;
  if ((bits & 4U) != 0) settings.decimal = ',';
  if ((bits & 8U) != 0) settings.header = bits % 3;
  if ((bits & 16U) != 0) settings.first_line = 3;
  if ((bits & 32U) != 0) settings.columns = {"a", "b", "c"};
  if ((bits & 3U) == 3) settings.zone = "America/New_York";
  if ((bits & 6U) == 6)
    settings.date_format = std::array{"%H:%M %d/%m/%y", "excel", "unix"}[bits % 3];
  if ((bits & 64U) == 0)
    settings.like = Value::parse(
        "columns = ['a', 'b']\nheader_names = ['x', 'y']\ndate = ['a']\nzoned = true\nzone = "
        "'+01:00'");
  if ((bits & 128U) != 0) settings.date = std::vector<std::string>{"a", "b"};
  return settings;
}

void make_terms(const std::string& entry) {
  Frame frame{.sources = {{"fuzz", {1, 2, 3}, {1, 2, 3}}},
              .columns = {{"Q", {1, 2, NAN}}, {"P[mm]", {0, 1, 2}}},
              .owners = {0, 0},
              .times = {0, 86'400, 259'200},
              .step = {.milliseconds = 86'400'000}};
  const std::vector<Term> terms = parse_terms(entry, frame);
  require(terms.front().nearest <= terms.front().farthest &&
          terms.back().farthest <= longest_lag + 1);
  require(term_values(terms.front(), frame).size() == frame.size());
  require(parse_terms(terms.back().name, frame).front().farthest == terms.back().farthest);
}

void read(const std::string& bytes, std::uint8_t bits) {
  const DataTable table = delimited::read_table(bytes, settings_of(bits));
  require(table.times.empty() || table.times.size() == table.lines.size());
  for (const double time : table.times) require(std::isfinite(time));
  for (const DataColumn& column : table.columns) {
    require(column.values.size() ==
            (column.values.empty() && !column.problem.empty() ? 0 : table.lines.size()));
    for (const double value : column.values) require(!std::isinf(value));
  }
}

template <class Action>
void refusal_allowed(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    require(*error.what() != '\0');
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string input(reinterpret_cast<const char*>(data), size);
  const std::size_t end = input.find('\n');
  if (end == 0 || end == std::string::npos) return 0;
  refusal_allowed([&] { make_terms(input.substr(1, end - 1)); });
  refusal_allowed([&] { read(input.substr(end + 1), data[0]); });
  return 0;
}
