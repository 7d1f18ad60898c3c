// From bytes to UTF-8, by ICU.
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#include <span>

#include "records.hpp"

namespace bann::delimited {
namespace {

/// The form of Unicode that ICU finds, or else `legacy`. Its guesses among the older encodings
/// rest on prose, and are often wrong for a table.
std::string encoding_of(std::string_view head, const std::string& legacy) {
  // ICU's confidence that plain ASCII is UTF-8, and more than a stray zero byte gives UTF-16.
  constexpr int plain_ascii = 15, wide = 50;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), head.data(), static_cast<int>(head.size()), &status);
  int count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(matches, count)) {
    std::string name = ucsdet_getName(match, &status);
    if (name.starts_with("UTF") &&
        ucsdet_getConfidence(match, &status) >= (name == "UTF-8" ? plain_ascii : wide))
      return name;
  }
  return legacy;
}

}  // namespace

Text decode(std::string_view bytes, const Settings& settings) {
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0") ||
      bytes.starts_with("\x1F\x8B")) {
    settings.fail(0, "this is a workbook or an archive, not text; unpack it, or save it as CSV");
  }
  Text text{.encoding = settings.encoding};
  if (text.encoding.empty()) {
    const std::string trained = settings.like_text("encoding");
    text.encoding = encoding_of(
        bytes.substr(0, longest_line),
        trained.empty() || lower_case(trained).starts_with("utf") ? "windows-1252" : trained);
  }
  UErrorCode status = U_ZERO_ERROR;
  const auto convert = [&] {
    status = U_ZERO_ERROR;
    text.utf8.resize(std::max(0, ucnv_convert("UTF-8", text.encoding.c_str(), text.utf8.data(),
                                              static_cast<int>(text.utf8.size()), bytes.data(),
                                              static_cast<int>(bytes.size()), &status)));
  };
  text.utf8.resize(bytes.size());
  convert();
  if (status == U_BUFFER_OVERFLOW_ERROR) convert();
  if (U_FAILURE(status) != 0) {
    settings.fail(0, R"(it cannot be read as {}; give a name such as encoding = "windows-1251")",
                  shown(text.encoding));
  }
  if (text.utf8.starts_with("\uFEFF")) text.utf8.erase(0, 3);
  return text;
}

}  // namespace bann::delimited
