// Reads a table of text as agencies, loggers and spreadsheets write them. The layout is told from
// the file; what cannot be told is refused, with the key that settles it.
#include "bann/plugin.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "table.hpp"

namespace bann::delimited {
namespace {

class Delimited : public DataSource {
 public:
  explicit Delimited(const Options& options) : options_(options) {}

  void read_like(const Value& reading) override { like_ = reading; }

  DataTable read(Rng& /*rng*/) override {
    const std::string& path = options_.text("file");
    DataTable table = read_table(bytes_of(path), settings());
    table.file = path;
    return table;
  }

 private:
  /// The path may be a pipe, whose size is known only at its end.
  std::string bytes_of(const std::string& path) const {
    std::error_code is_pipe;
    const std::uintmax_t size = std::filesystem::file_size(path, is_pipe);
    std::ifstream file(path, std::ios::binary);
    std::string bytes;
    const bool fits = is_pipe || size <= largest_file;
    if (!is_pipe && fits) bytes.reserve(size);
    std::string piece(longest_line, '\0');
    while (fits && bytes.size() <= largest_file &&
           file.read(piece.data(), std::ssize(piece)).gcount() > 0) {
      bytes.append(piece, 0, file.gcount());
    }
    if (!fits || bytes.size() > largest_file) {
      options_.fail("file", path + " passes the limit of 2 GiB; split it, or leave out columns");
    }
    if (!file.eof()) {
      options_.fail("file", "cannot read " + path + ": " + std::generic_category().message(errno) +
                                "; name a file that exists");
    }
    return bytes;
  }

  Settings settings() const {
    // These keys describe one file. Inherited from the training file, they only settle doubts.
    const auto stated = [&](const char* key) { return options_.has(key) && !like_.has(key); };
    const auto text = [&](const char* key) { return stated(key) ? options_.text(key) : ""; };
    Settings settings{.source = std::filesystem::path(options_.text("file")).filename(),
                      .encoding = text("encoding"),
                      .decimal = text("decimal")[0],
                      .comment = options_.text("comment"),
                      .date_format = text("date_format"),
                      .like = like_};
    for (const char delimiter : std::string_view(",;|\t ")) {
      if (text("delimiter") == delimiter_name(delimiter)) settings.delimiter = delimiter;
    }
    if (stated("header")) settings.header = options_.count("header");
    if (stated("first_line")) settings.first_line = options_.count("first_line");
    if (stated("columns")) settings.columns = options_.texts("columns");
    if (stated("date_order"))
      settings.date_order = static_cast<DateOrder>(place_of(date_orders, text("date_order")));
    if (options_.has("date")) settings.date = options_.texts("date");
    if (options_.has("zone")) settings.zone = options_.text("zone");
    if (options_.has("genuine")) settings.genuine = options_.reals("genuine");
    if (options_.has("earliest_year"))
      settings.earliest_year = static_cast<int>(options_.integer("earliest_year"));
    for (const Value& codes : {options_.table()["missing"], like_["missing"]}) {
      for (const Value& code : codes.is(Value::Type::list) ? codes.items() : std::vector{codes}) {
        if (code.empty()) continue;
        const bool word = code.is(Value::Type::text);
        if (word) settings.missing_words.push_back(in_ascii(code.text()));
        const auto number = word ? parse_number(settings.missing_words.back(), '.') : code.real();
        if (number && !includes(settings.genuine, *number))
          settings.missing_numbers.push_back(*number);
      }
    }
    return settings;
  }

  Options options_;
  Value like_;
};

}  // namespace
}  // namespace bann::delimited

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::delimited::Delimited>({
      .name = "delimited",
      .summary = "A table of text: CSV, tabs, semicolons or spaces",
      .details = "The delimiter, decimal mark, header and dates are told from the file, "
                 "and `bann data` shows what was understood. Most files need no key but `file`.",
      .options =
          {
              Option::path("file", {}, "the table").required(),
              Option::any(
                  "missing", {},
                  "numbers or words that mark a gap, beside empty, NA, N/A, NaN, null and ---"),
              Option::reals("genuine", {},
                            "numbers that are real values, though they look like gap codes"),
              Option::texts("date", {},
                            "the column of dates; or date and time; or year, month, day and so "
                            "on; [] to ignore dates"),
              Option::text("date_format", {},
                           "as for strftime, such as %H:%M %d/%m/%Y; or excel or unix"),
              Option::text("zone", {},
                           "of times that state none, and of the local day: America/New_York, "
                           "-05:00 or UTC"),
              Option::text("date_order", {}, "for dates that can be read two ways")
                  .one_of({"day-first", "month-first", "year-first"}),
              Option::integer("earliest_year", {},
                              "two-digit years lie in the hundred years from this one")
                  .at_least(1)
                  .at_most(9900),
              Option::text("encoding", {}, "such as windows-1251; Unicode and Latin-1 need none"),
              Option::text("decimal", {}, "the decimal mark; the other may group thousands")
                  .one_of({".", ","}),
              Option::text("delimiter", {}, "what separates cells")
                  .one_of({",", ";", "|", "tab", "space"}),
              Option::integer("header", {}, "the line of the column names, or 0 for none")
                  .at_least(0),
              Option::integer("first_line", {}, "the line of the first row of data").at_least(1),
              Option::texts("columns", {}, "names in place of the header's, or of c1, c2, …"),
              Option::text("comment", "#", "lines that begin with this are skipped"),
          },
  });
}
