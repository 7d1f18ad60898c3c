#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <chrono>
#include <cmath>
#include <filesystem>

#include "bann/data_source.hpp"
#include "bann/error.hpp"
#include "bann/text.hpp"
#include "reading.hpp"
#include "skips.hpp"

using namespace bann;
using namespace bann::test;

namespace {

using Values = std::vector<double>;

/// One way of writing a table.
class Dialect {
 public:
  explicit Dialect(Rng& rng) : rng_(rng) {}

  std::string write(const DataTable& table) {
    if (header_ && pick(3) == 0) text_ += "Gauge record" + end_ + "Area: 129.2 km2" + end_;
    if (pick(3) == 0) text_ += "# made for a test; of 1,2,3" + end_ + end_;
    const std::vector<std::vector<std::string>> date_names{{"Date"}, {"Year", "Month", "Day"}};
    std::vector<std::string> names = date_names[style_ == 5 ? 1 : 0];
    if (timed_ && (style_ == 5 || delimiter_[0] == ' ')) names.emplace_back("Time");
    std::vector<std::string> units(names.size(), "-");
    for (const DataColumn& column : table.columns) {
      names.push_back(column.name);
      units.emplace_back("m³/s");
    }
    if (header_) line(names);
    if (header_ && pick(3) == 0) line(units);
    const bool flags = pick(3) == 0;
    for (std::size_t i = 0; i < table.times.size(); ++i) {
      std::vector<std::string> cells = date(table.times[i]);
      for (const DataColumn& column : table.columns) cells.push_back(number(column.values[i]));
      if (flags && pick(4) == 0) cells.emplace_back("A:e");
      line(cells);
      if (pick(15) == 0) text_ += end_;
    }
    if (pick(2) == 0) text_.resize(text_.size() - end_.size());
    return encoded();
  }

  bool header() const { return header_; }
  bool timed() const { return timed_; }

 private:
  std::size_t pick(std::size_t count) { return rng_.below(count); }

  void line(const std::vector<std::string>& cells) {
    for (std::size_t c = 0; c < cells.size(); ++c) {
      const bool quote = quoted_ || (delimiter_[0] == ',' && contains(cells[c], ","));
      text_ += (c > 0 ? delimiter_ : "") + (quote ? '"' + cells[c] + '"' : cells[c]);
    }
    text_ += end_;
  }

  std::string number(double value) {
    if (std::isnan(value))
      return std::array{"NA", "nan", "-999", ""}[pick(delimiter_[0] == ' ' ? 3 : 4)];
    std::string text = exponent_ ? fmt::format("{:.8E}", value) : fmt::format("{}", value);
    if (comma_) std::ranges::replace(text, '.', ',');
    return text;
  }

  std::vector<std::string> date(double time) const {
    const std::string iso = date_text(time);
    const std::string y = iso.substr(0, 4);
    const std::string m = iso.substr(5, 2);
    const std::string d = iso.substr(8, 2);
    const std::string name =
        std::string("JanFebMarAprMayJunJulAugSepOctNovDec").substr(3UL * (std::stoi(m) - 1), 3);
    const std::vector<std::vector<std::string>> styles{
        {y + "-" + m + "-" + d},
        {d + "." + m + "." + y},
        {fmt::format("{}/{}/{}", std::stoi(m), std::stoi(d), y)},
        {d + "/" + m + "/" + y},
        {d + "-" + name + "-" + y},
        {y, m, d},
        {y + m + d}};
    std::vector<std::string> cells = styles[style_];
    if (!timed_) return cells;
    const std::string clock = iso.size() > 10 ? iso.substr(11, 5) : "00:00";
    if (style_ == 5 || delimiter_[0] == ' ') {
      cells.push_back(clock);
    } else {
      cells[0] += " " + clock;
    }
    return cells;
  }

  /// The text has no character beyond Latin-1.
  std::string encoded() {
    const std::size_t encoding = pick(5);
    if (encoding < 2) return (encoding == 0 ? "" : "\xEF\xBB\xBF") + text_;
    std::string bytes = std::array{"", "\xFF\xFE", "\xFE\xFF"}[encoding - 2];
    for (std::size_t i = 0; i < text_.size(); ++i) {
      char c = text_[i];
      if (c < 0) c = static_cast<char>(((c & 3) << 6) | (text_[++i] & 0x3F));
      if (encoding == 4) bytes += '\0';
      bytes += c;
      if (encoding == 3) bytes += '\0';
    }
    return bytes;
  }

  Rng& rng_;
  std::string delimiter_ = std::array{",", ", ", ";", "\t", " ", "   ", "|"}[pick(7)];
  std::string end_ = std::array{"\n", "\r\n", "\r"}[pick(3)];
  bool comma_ = pick(3) == 0;
  bool quoted_ = pick(4) == 0;
  bool exponent_ = pick(5) == 0;
  bool header_ = pick(4) != 0;
  bool timed_ = pick(3) == 0;
  std::size_t style_ = pick(7);
  std::string text_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(a_table_reads_back_the_same_in_any_dialect) {
  for (std::uint64_t seed = 1; seed <= 400; ++seed) {
    Rng rng(seed);
    Dialect dialect(rng);
    DataTable table;
    const double start = 86'400 * std::floor(rng.uniform(-20'000, 20'000));
    table.lines.resize(30 + rng.below(20));
    for (std::size_t i = 0; i < table.lines.size(); ++i) {
      table.times.push_back(start + (i * (dialect.timed() ? 63'000.0 : 86'400.0)));
    }
    const std::array names{"Débit", "rain[mm]", "410730_PET", "T"};
    for (std::size_t c = 0, count = 1 + rng.below(4); c < count; ++c) {
      DataColumn& column = table.columns.emplace_back(DataColumn{names[c]});
      for (std::size_t i = 0; i < table.lines.size(); ++i) {
        const double value = std::round(rng.uniform(-5e4, 1e6)) / 1000;
        column.values.push_back(rng.below(12) == 0 ? NAN : value + 0.0);
      }
    }
    const std::string bytes = dialect.write(table);
    std::string expected = shown(table);
    std::string found = outcome(bytes, "missing = [-999]");
    if (!dialect.header()) {
      expected.erase(0, expected.find(' '));
      found.erase(0, found.find(' '));
    }
    BOOST_TEST(found == expected, "seed " << seed << ": " << found.substr(0, 200) << " from\n"
                                          << bytes.substr(0, 300));
  }
}

BOOST_AUTO_TEST_CASE(layouts_of_agencies_and_programs) {
  const std::string days = "Q, 2000-01-01,5.5, 2000-01-02,6,";
  for (const char* bytes : {
           ("# USGS\nagency\tdatetime\tQ\tQ_cd\n5s\t20d\t14n\t10s\n"
            "USGS\t2000-01-01\t5.5\tA\nUSGS\t2000-01-02\t6\n"),
           "  44.82\n 133.00\nYear Mnth Day Q\n2000 01 01\t5.5\n2000 01 02\t6",
           "date,Q\n#,m³/s\n2000-01-01,5.5\n2000-01-02,6\n",
           ",Q\n2000-01-01,5.5\n2000-01-02,6\n",
           "Station;12345\nLatitude;48,2\nDatum;Q\n2000-01-01;5,5\n2000-01-02;6\n",
           "sep=;\nTitle;\n;\nDate; Q \n2000-01-01;5.5\n;\n2000-01-02;6\nTotal;11.5\n",
           "# date,Q\n2000-01-01,5.5\n2000-01-02,6\n",
           "date,Q\n2000-01-01,5.5\ndate,Q\n2000-01-02,6\n",
           "date,note,Q\n2000-01-01,\"a, \"\"b\"\"\nc\",5.5\n2000-01-02,5\" deep,6\n",
           "date Q\n---------- ----\n2000-01-01 5.5\n2000-01-02 6\n",
           "year,doy,Q\n2000,1,5.5\n2000,2,6\n",
           "date,Q\n\"January 1, 2000\",+5.5\n2 Jan 2000,0.6D+01\n",
           "date,Q\n2000-01-01 24:00,5.5\n2000-01-02 24:00,6\n",
           "date,Q\n1999-12-31 24:00,5.5\n2000-01-02 12:00 AM,6\n",
           "# KNMI\n# YYYYMMDD,  Q\n#\n20000101,5.5\n20000102,6\n",
           "#YY  MM DD hh mm Q\n#yr  mo dy hr mn m/s\n2000 01 01 00 00 5.5\n2000 01 02 00 00 6\n",
           "date,Q\n２０００－０１－０１,５．５\n２０００－０１－０２,６\n",
       }) {
    BOOST_TEST(outcome(bytes) == days, outcome(bytes) << " from\n" << bytes);
  }
  BOOST_TEST(outcome("0102 2000 01 01  255.00 A:e\n0102 2000 01 02  272.00\n") ==
             "c1,c5, 2000-01-01,102,255, 2000-01-02,102,272,");
  BOOST_TEST(outcome("date,410730,410731\n2000-01-01,1,2\n") == "410730,410731, 2000-01-01,1,2,");
  BOOST_TEST(outcome("\"x\" \"y\"\n\"1\" 4 5\n\"2\" 6 7\n") == "c1,x,y, 1,4,5, 2,6,7,");
  BOOST_TEST(outcome("Max temp   Rain (mm)\n1 2\n3 4\n") == "Max temp,Rain (mm), 1,2, 3,4,");
  BOOST_TEST(outcome("month,Q\n2000-01,1\n2000-02,2\n") == "Q, 2000-01-01,1, 2000-02-01,2,");
  BOOST_TEST(outcome("datetime\ttz_cd\tQ\n2020-11-01 01:30\tEDT\t1\n2020-11-01 01:00\tEST\t2\n") ==
             "Q, 2020-11-01T01:30:00-04:00,1, 2020-11-01T01:00:00-05:00,2,");
  BOOST_TEST(outcome("a;b\n1.234,5;1 234\n2.345;−7\n") == "a,b, 1234.5,1234, 2345,-7,");
  BOOST_TEST(outcome("a,b\n\"1,234\",1\n0.5,2\n") == "a,b, 1234,1, 0.5,2,");
  BOOST_TEST(outcome("局１;m³\n1\u202F234,5;7-\n2’345;8\n") == "局１,m³, 1234.5,-7, 2345,8,");
  BOOST_TEST(contains(outcome("a,b\n1,10³\n2,3\n"), "not a number"));
  BOOST_TEST(outcome("\"x\" \"y\"\n\"7\" 4 5\n\"9\" 6 7\n") == "c1,x,y, 7,4,5, 9,6,7,");
  BOOST_TEST(outcome("# P Q\n1 2\n3 4\n") == "c1,c2, 1,2, 3,4,");
  BOOST_TEST(outcome("# P Q\n1 2\n3 4\n", "header = 1") == "P,Q, 1,2, 3,4,");
  // The UK's river flow archive has no header, but lines that look like one, or like rows.
  const std::string archive = "station,id,39001\ndata,first,2000-01-01\ndata,last,2000-01-02\n";
  BOOST_TEST(outcome(archive + "2000-01-01,5.5,E\n2000-01-02,6\n") ==
             "c2, 2000-01-01,5.5, 2000-01-02,6,");
  BOOST_TEST(outcome(archive + "2000-01-01,5.5\n") == "c2, 2000-01-01,5.5,");
}

BOOST_AUTO_TEST_CASE(the_header_is_the_best_line_of_a_heading) {
  for (const char* heading : {"TOA5,site,CR1000\nTIMESTAMP,P,Q\nTS,Volts,Deg C\n,Avg,Avg\n",
                              "Price,P,Q\nTicker,ABC,ABC\nDate,,\n", ",Gauge,\nwhen,P,Q\n",
                              "when,P,Q\n,,flag\n", "x,P,Q\nd,NTU,uS/cm\n"}) {
    const std::string found = outcome(std::string(heading) + "2000-01-01,1,2\n2000-01-02,3,4\n");
    BOOST_TEST(found == "P,Q, 2000-01-01,1,2, 2000-01-02,3,4,", found << " from\n" << heading);
  }
}

BOOST_AUTO_TEST_CASE(numbers_side_by_side_are_not_one_date) {
  BOOST_TEST(outcome("2020-01-01 01:00,2,0\n2020-01-01 02:00,3,10\n") ==
             "c2,c3, 2020-01-01T01:00:00,2,0, 2020-01-01T02:00:00,3,10,");
  BOOST_TEST(outcome("% rain and flow\n4.9 7.14\n3.2 5.21\n") == "c1,c2, 4.9,7.14, 3.2,5.21,");
  for (const std::string day : {"2000-01-", "200001"}) {
    std::string bytes = day + "10 NA\n";
    for (int d = 11; d < 20; ++d) bytes += fmt::format("{}{} 7.{}\n", day, d, d);
    BOOST_TEST(outcome(bytes).starts_with("c2, 2000-01-10,, 2000-01-11,7.11,"), outcome(bytes));
  }
}

BOOST_AUTO_TEST_CASE(what_is_ambiguous_is_refused_with_the_key_that_settles_it) {
  const std::string dates = "date,Q\n03/04/2001,1\n03/05/2001,2\n";
  BOOST_TEST(contains(outcome(dates), "date_order"));
  BOOST_TEST(outcome(dates, "date_order = 'day-first'") == "Q, 2001-04-03,1, 2001-05-03,2,");
  BOOST_TEST(outcome(dates, "date_order = 'month-first'") == "Q, 2001-03-04,1, 2001-03-05,2,");
  const std::string years = "date,Q\n31/12/63,1\n01/01/14,2\n";
  BOOST_TEST(outcome(years) == "Q, 1963-12-31,1, 2014-01-01,2,");
  BOOST_TEST(outcome(years, "earliest_year = 1850") == "Q, 1863-12-31,1, 1914-01-01,2,");
  const std::string commas = "a;b\n1,234;1\n12;2\n";
  BOOST_TEST(contains(outcome(commas), "t.csv:2: '1,234' in column 'a'"));
  BOOST_TEST(contains(outcome(commas), "decimal = "));
  BOOST_TEST(outcome(commas, "decimal = ','") == "a,b, 1.234,1, 12,2,");
  BOOST_TEST(outcome(commas, "decimal = '.'") == "a,b, 1234,1, 12,2,");
  BOOST_TEST(contains(outcome("a;b\n1.234;1\n12;2\n"), "decimal = "));
}

BOOST_AUTO_TEST_CASE(faults_are_refused_by_line) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"date,Q\n2000-01-01,Ice\n2000-01-02,6\n2000-01-03,7\n", "t.csv:2: column 'Q' holds 'Ice'"},
      {"a,b\n1,x\n2,3\n4,5\n", "t.csv:2: column 'b' holds 'x'"},
      {"a,b\n1,2\n2,inf\n4,5\n", "t.csv:3: column 'b' holds 'inf'"},
      {"date,Q\n2000-01-01,5\n2000-02-30,6\n", "t.csv:3: '2000-02-30' is not a date"},
      {"date,Q\n2000-01-01,5\nsoon,6\n2000-01-03,7\n", "t.csv:3: 'soon' is not a date"},
      {"date,Q\n13/01/2000,5\n01/14/2000,6\n", "t.csv:3: '01/14/2000' is not a date"},
      {"date,Q,flag\n2000-01-01,5,A\n2000-01-02,1,234,A\n2000-01-03,7,A\n",
       "t.csv:3: the row has 4"},
      {"a b c\n1 2 3\n4 6\n7 8 9\n", "t.csv:3: the row has 2"},
      {"a;b\n1,5;2\n1.5;3\n", "t.csv:2: column 'a' has a decimal comma"},
      {"a,b\n5,2,3\n4,5,6\n", "t.csv:1: the header has 2 names"},
      {"", "no rows"},
      {"a,b\n", "no rows"},
      {"PK\3\4", "workbook"},
      {std::string("a,b\n1,2\n3,\0\n", 12), "t.csv:3: this is not text"},
      {"a,b\n" + std::string(1'100'000, '1'), "t.csv:2: the line passes the limit"},
      {fmt::format("{}", fmt::join(Values(5000, 1), ",")), "limit of 4096 columns"},
  };
  for (const auto& [bytes, message] : cases) {
    BOOST_TEST(contains(outcome(bytes), message), outcome(bytes).substr(0, 200)
                                                      << " lacks " << message);
  }
  const test::Folder folder;
  std::filesystem::resize_file(folder.write("large.csv", "a,b\n"), (1ULL << 31U) + 1);
  BOOST_CHECK_EXCEPTION(read_path(folder / "large.csv"), InputError,
                        [](const InputError& error) { return contains(error.what(), "2 GiB"); });
}

BOOST_AUTO_TEST_CASE(encodings_are_read_or_named) {
  const std::string rows = "\n1,2\n3,4\n";
  BOOST_TEST(outcome("T \xB0"
                     "C,Q m\xB3/s" +
                     rows) == "T °C,Q m³/s, 1,2, 3,4,");
  std::string wide;  // UTF-16 with no mark
  for (const char c : "rain,flow" + rows) wide += {c, '\0'};
  BOOST_TEST(outcome(wide) == "rain,flow, 1,2, 3,4,");
  const std::string cyrillic = "x,\xF0\xE0\xF1\xF5\xEE\xE4" + rows;
  BOOST_TEST(contains(warnings(cyrillic), "encoding = "));
  BOOST_TEST(outcome(cyrillic, "encoding = 'windows-1251'") == "x,расход, 1,2, 3,4,");
  BOOST_TEST(warnings(cyrillic, "encoding = 'windows-1251'").empty());
  BOOST_TEST(contains(outcome(cyrillic, "encoding = 'runes'"), "cannot be read as 'runes'"));
}

BOOST_AUTO_TEST_CASE(no_preamble_changes_the_table) {
  const std::array lines{"Station;4711",
                         "site,name,Invented Brook",
                         "# 1,2,3 a remark",
                         "Area: 129.2 km2",
                         "",
                         "48.2,11.5",
                         "since,level",
                         "1980-01-01,100.5",
                         "1990-01-01,100.25",
                         "W1,001,AB1,120000,450000,800,01-01-2000",
                         "T = temperature (0=cold, 1=warm)",
                         "587675987",
                         ",,"};
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    Rng rng(seed);
    const bool dated = rng.below(2) == 0;
    std::string table = dated ? "date,P,Q\n" : "x,P,Q\n";
    for (int day = 0; day < 40; ++day) {
      table +=
          fmt::format("{},{:.1f},{:.2f}\n",
                      dated ? date_text(1e9 - 6400 + (86'400.0 * day)) : number_text(rng.normal()),
                      9 * rng.uniform(), 5 + rng.normal());
    }
    std::string preamble;
    for (std::size_t count = rng.below(7); count > 0; --count)
      preamble += std::string(lines[rng.below(lines.size())]) + '\n';
    const std::string first_line =
        fmt::format("first_line = {}", std::ranges::count(preamble, '\n') + 2);
    BOOST_TEST(outcome(preamble + table) == outcome(table), outcome(preamble + table).substr(0, 200)
                                                                << " after\n"
                                                                << preamble);
    BOOST_TEST(outcome(preamble + table, first_line) == outcome(table), first_line << " after\n"
                                                                                   << preamble);
  }
}

BOOST_AUTO_TEST_CASE(every_row_is_used_or_accounted_for) {
  BOOST_TEST(outcome("s,h,on\n#1,45%,TRUE\nB,7.5 %,false\n#3,100%,True\n") ==
             "h,on, 45,1, 7.5,0, 100,1,");
  BOOST_TEST(contains(outcome("h,y\n45%,1\n0.45,2\n"), "write them one way"));
  BOOST_TEST(outcome("a,b\n1,2\n#3,4\n5,6\n") == "a,b, 1,2, 5,6,");
  BOOST_TEST(contains(warnings("s,a\nS1,2\n#S2,4\nS3,6\n"), "t.csv:3: '#S2,4' was skipped"));
  BOOST_TEST(outcome("a,b\n1,2\n,\n5,6\n,\n") == "a,b, 1,2, ,, 5,6,");
  const std::string rows = "a,b\n1,2\n3,5\n2,2\n6,1\n4,4\n";
  for (const char* totals : {"16,14\n", "Total,14\n", "Mean,2.8\nMax,5\n"})
    BOOST_TEST(outcome(rows + totals) == outcome(rows));
  BOOST_TEST(outcome("who,a\nMax,1\nAnn,2\n") == "a, 1, 2,");
  // A line that interrupts the rows never costs those above it.
  for (const char* line : {"sensor replaced\n", "Subtotal,9\n", "new\nsensor\n", "c,d\n"}) {
    const std::string found = outcome(rows + line + rows.substr(4) + rows.substr(4));
    BOOST_TEST(contains(found, "t.csv:7"), found << " with " << line);
  }
  const DataTable flagged = read(
      "date\tQ\tQ_cd\n2000-01-01\t1\tA:e\n2000-01-02\t2\tP\n2000-01-03\t3\tP:e\n2000-01-"
      "04\t3\tP\n");
  BOOST_TEST(contains(fmt::format("{}", fmt::join(flagged.notes, "\n")),
                      "3 rows as provisional and 2 as estimated"));
}

BOOST_AUTO_TEST_CASE(doubts_are_warned_of) {
  BOOST_TEST(contains(warnings("a,b,c\n1,2,3\n4,5\n6,7,8\n"), "t.csv:3: the row is short"));
  BOOST_TEST(contains(warnings("a,b\n1,2\n3,4\nTotal,6\n"), "t.csv:4: 'Total,6' was skipped"));
}

BOOST_AUTO_TEST_CASE(real_files_have_their_known_counts, *needs_shared("data")) {
  struct Known {
    const char* file;
    std::size_t rows, columns, missing;
    bool dated;
  };
  for (const Known& known :
       std::vector<Known>{{"cotter.csv", 18'808, 4, 0, true},
                          {"01022500_lump_cida_forcing_leap.txt", 1461, 7, 0, true},
                          {"01022500_streamflow_qc.txt", 1096, 2, 0, true},
                          {"verde.rdb", 12'656, 2, 9, true},
                          {"fulda_climate.csv", 3653, 5, 0, true},
                          {"hymod_input.csv", 1827, 3, 366, true},
                          {"well_heads.csv", 7042, 1, 0, true},
                          {"well_inputs.csv", 9562, 5, 0, true},
                          {"yacht.txt", 308, 7, 0, false},
                          {"airfoil.csv", 1503, 6, 0, false},
                          {"ionosphere.txt", 351, 34, 0, false},
                          {"power.txt", 9568, 5, 0, false},
                          {"protein.txt", 45'730, 10, 0, false},
                          {"concrete.txt", 1030, 9, 0, false}}) {
    const DataTable table = read_path(shared_path("data/") + known.file);
    std::size_t columns = 0;
    std::size_t missing = 0;
    for (const DataColumn& column : table.columns) {
      if (column.date_part || column.values.empty()) continue;
      ++columns;
      missing += std::ranges::count_if(column.values, [](double x) { return std::isnan(x); });
    }
    BOOST_TEST_CONTEXT(known.file) {
      BOOST_TEST(table.lines.size() == known.rows);
      BOOST_TEST(columns == known.columns);
      BOOST_TEST(missing == known.missing);
      BOOST_TEST(table.times.empty() != known.dated);
      BOOST_TEST(table.warnings.empty());
      BOOST_TEST(std::ranges::none_of(table.columns, &DataColumn::doubtful));
    }
  }
}
