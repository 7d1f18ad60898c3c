// Stan's reader of JSON. It takes as long to compile as a small program, so it is compiled apart,
// and only once.
#include <memory>
#include <sstream>
#include <stan/io/json/json_data.hpp>

std::unique_ptr<stan::io::var_context> read_values(const char* json) {
  std::istringstream in(json);
  return std::make_unique<stan::json::json_data>(in);
}
