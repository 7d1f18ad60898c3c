// Stan does not rescale a distribution that a parameter's constraint cuts, and gives a parameter
// with no prior a flat one. Neither changes the draws, and both change the evidence.
#include "constants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace bann::stan {
namespace {

using std::size_t;
using Tokens = std::span<const std::string>;

/// The length of the string or comment that begins the text, or 0.
size_t prose_length(std::string_view text) {
  using Marks = std::pair<std::string_view, std::string_view>;
  for (const auto& [open, close] : {Marks{"\"", "\""}, Marks{"//", "\n"}, Marks{"/*", "*/"}}) {
    if (!text.starts_with(open)) continue;
    const size_t end = text.find(close, open.size());
    return end == std::string_view::npos ? text.size() : end + close.size();
  }
  return 0;
}

/// Words, numbers and single marks. Strings and comments are left out.
std::vector<std::string> tokens_of(std::string_view source) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  std::vector<std::string> tokens;
  for (size_t length = 0; !source.empty(); source.remove_prefix(length)) {
    length = prose_length(source);
    if (length > 0) continue;
    length = std::max<size_t>(1, std::ranges::find_if_not(source, in_word) - source.begin());
    if (std::isspace(static_cast<unsigned char>(source.front())) == 0) {
      tokens.emplace_back(source.substr(0, length));
    }
  }
  return tokens;
}

std::string text_of(Tokens tokens) { return fmt::to_string(fmt::join(tokens, "")); }

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

int nesting(const std::string& token) {
  if (is_one_of(token, {"(", "[", "{"})) return 1;
  return is_one_of(token, {")", "]", "}"}) ? -1 : 0;
}

/// What comes before the first of these marks that is outside brackets, or before a closing bracket
/// that has no partner.
Tokens until(Tokens tokens, std::initializer_list<std::string_view> marks = {}) {
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    depth += nesting(tokens[i]);
    if (depth < 0 || (depth == 0 && is_one_of(tokens[i], marks))) return tokens.first(i);
  }
  return tokens;
}

/// What comes after `part`, which lies within `all`, and after the mark that ends it.
Tokens after(Tokens all, Tokens part) {
  return all.subspan(std::min<size_t>(part.data() + part.size() + 1 - all.data(), all.size()));
}

std::vector<Tokens> split(Tokens tokens, std::string_view mark) {
  std::vector<Tokens> parts;
  for (; !tokens.empty(); tokens = after(tokens, parts.back())) {
    parts.push_back(until(tokens, {mark}));
  }
  return parts;
}

/// By their names without spaces.
std::map<std::string, Tokens> blocks_of(Tokens program) {
  std::map<std::string, Tokens> blocks;
  while (!program.empty()) {
    const Tokens name(program.begin(), std::ranges::find(program, "{"));
    const Tokens body = until(after(program, name));
    blocks[text_of(name)] = body;
    program = after(program, body);
  }
  return blocks;
}

/// Where a parameter may lie, or where a distribution has its mass.
struct Support {
  std::string type;   ///< a constrained type such as simplex, or empty
  std::string lower;  ///< as written, or empty
  std::string upper;
};

struct Parameter {
  std::string name;
  Support support;
};

std::vector<Parameter> declared_by(Tokens declaration) {
  if (declaration.front() == "array") {
    declaration = after(declaration, until(declaration.subspan(2)));
  }
  Support support;
  if (!is_one_of(declaration.front(), {"real", "vector", "row_vector", "matrix"})) {
    support.type = declaration.front();
  }
  Tokens names = declaration.subspan(1);
  if (names.front() == "<") {
    const Tokens constraints = until(names.subspan(1), {">"});
    for (const Tokens constraint : split(constraints, ",")) {
      if (constraint.front() == "lower") support.lower = text_of(constraint.subspan(2));
      if (constraint.front() == "upper") support.upper = text_of(constraint.subspan(2));
    }
    names = after(names, constraints);
  }
  std::vector<Parameter> parameters;
  for (const Tokens name : split(names, ",")) parameters.push_back({name.back(), support});
  return parameters;
}

Support support_of(const std::string& distribution, const std::vector<Tokens>& arguments) {
  static const std::map<std::string, Support> known{
      {"beta", {"", "0", "1"}},
      {"beta_proportion", {"", "0", "1"}},
      {"dirichlet", {"simplex"}},
      {"lkj_corr", {"corr_matrix"}},
      {"lkj_corr_cholesky", {"cholesky_factor_corr"}},
      {"wishart", {"cov_matrix"}},
      {"inv_wishart", {"cov_matrix"}},
      {"wishart_cholesky", {"cholesky_factor_cov"}},
      {"inv_wishart_cholesky", {"cholesky_factor_cov"}}};
  if (const auto found = known.find(distribution); found != known.end()) return found->second;
  if (is_one_of(distribution,
                {"chi_square", "exponential", "frechet", "gamma", "inv_chi_square", "inv_gamma",
                 "loglogistic", "lognormal", "rayleigh", "scaled_inv_chi_square", "weibull"})) {
    return {.lower = "0"};
  }
  if (arguments.size() < 2) return {};
  if (distribution == "uniform") return {"", text_of(arguments[0]), text_of(arguments[1])};
  if (is_one_of(distribution, {"pareto", "pareto_type_2"})) return {.lower = text_of(arguments[0])};
  return {};
}

/// A use of a distribution, after ~ or as a function.
struct Density {
  std::string variable;  ///< empty if it is of an expression
  bool whole = false;    ///< and not of some elements
  std::string distribution;
  Support support;
};

/// For x, x[i], x' and to_vector(x).
Density density_of(Tokens variate, std::string distribution, Tokens arguments) {
  Density density{.support = support_of(distribution, split(arguments, ","))};
  density.distribution = std::move(distribution);
  if (variate.size() > 3 && variate[0].starts_with("to_") && variate[1] == "(") {
    variate = variate.subspan(2, variate.size() - 3);
  }
  if (variate.empty()) return density;
  Tokens rest = variate.subspan(1);
  density.whole = rest.empty() || rest.front() != "[";
  while (!rest.empty() && rest.front() == "[") rest = after(rest, until(rest.subspan(1)));
  if (rest.empty() || text_of(rest) == "'") density.variable = variate.front();
  return density;
}

/// The variable, with any indices, or the call that ends these tokens.
Tokens variate_ending(Tokens tokens) {
  size_t first = tokens.size();
  for (int depth = 0; first > 0;) {
    depth += nesting(tokens[--first]);
    if (depth == 0 && !is_one_of(tokens[first], {"(", "[", "'"})) break;
  }
  const bool alone = first == 0 || is_one_of(tokens[first - 1], {";", "{", "}", ")", "else"});
  return alone ? tokens.subspan(first) : Tokens();
}

/// x ~ normal(0, 1) T[0, ];
Density tilde_statement(Tokens block, size_t tilde) {
  const Tokens arguments = until(block.subspan(tilde + 3));
  Density density = density_of(variate_ending(block.first(tilde)), block[tilde + 1], arguments);
  if (const Tokens rest = after(block, arguments); rest.front() == "T") {
    const Tokens bounds = until(rest.subspan(2));
    const Tokens lower = until(bounds, {","});
    if (!lower.empty()) density.support.lower = text_of(lower);
    if (!after(bounds, lower).empty()) density.support.upper = text_of(after(bounds, lower));
  }
  return density;
}

/// target += normal_lpdf(x | 0, 1) - normal_lccdf(0 | 0, 1);
Density function_call(Tokens from_name) {
  const std::string distribution = from_name[0].substr(0, from_name[0].rfind('_'));
  const Tokens inside = until(from_name.subspan(2));
  const Tokens variate = until(inside, {"|"});
  Density density = density_of(variate, distribution, after(inside, variate));
  const Tokens rest = until(after(from_name, inside), {";"});
  const auto cut_by = [&](const std::string& suffix) {
    const Tokens call(std::ranges::find(rest, distribution + suffix), rest.end());
    return call.empty() ? "" : text_of(until(call.subspan(2), {"|"}));
  };
  const std::string lower = cut_by("_lccdf");
  const std::string upper = cut_by("_lcdf");
  if (!lower.empty() && upper.empty()) density.support.lower = lower;
  if (!upper.empty() && lower.empty()) density.support.upper = upper;
  return density;
}

void add_densities(Tokens block, std::vector<Density>& densities) {
  for (size_t i = 0; i + 1 < block.size(); ++i) {
    if (block[i] == "~") densities.push_back(tilde_statement(block, i));
    if ((block[i].ends_with("_lpdf") || block[i].ends_with("_lupdf")) && block[i + 1] == "(") {
      densities.push_back(function_call(block.subspan(i)));
    }
  }
}

std::optional<double> number_in(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return text.empty() || *end != '\0' ? std::nullopt : std::optional(number);
}

/// Whether a bound is absent, or no further in than the limit of a distribution's mass.
bool spares(const std::string& bound, const std::string& limit, int outwards) {
  if (bound.empty() || bound == limit) return true;
  const auto a = number_in(bound);
  const auto b = number_in(limit);
  return a && b && outwards * (*a - *b) >= 0;
}

/// Empty if the parameter has one prior, all of whose mass it can reach.
std::string fault_of(const Parameter& parameter, std::vector<Density> priors) {
  const auto& [name, support] = parameter;
  std::erase_if(priors, [&](const Density& one) { return one.variable != parameter.name; });
  if (priors.empty()) {
    const bool unit_box = number_in(support.lower) == 0.0 && number_in(support.upper) == 1.0;
    return unit_box ? "" : name + " has no prior of its own";
  }
  if (priors.size() > 1 && std::ranges::any_of(priors, &Density::whole)) {
    return name + " has more than one prior";
  }
  for (const Density& prior : priors) {
    if (prior.support.type != support.type) {
      return fmt::format("the {} prior of {} is not normalised over its type{}", prior.distribution,
                         name, support.type.empty() ? "" : ", " + support.type);
    }
    if (!spares(support.lower, prior.support.lower, -1) ||
        !spares(support.upper, prior.support.upper, 1)) {
      return fmt::format("the bounds of {} cut its {} prior, which needs T[{}, {}]", name,
                         prior.distribution, support.lower, support.upper);
    }
    if (prior.distribution == "von_mises") return name + " has a periodic prior, and no bounds";
  }
  return "";
}

}  // namespace

std::string missing_constants(const std::string& source) {
  const std::vector<std::string> tokens = tokens_of(source);
  std::map<std::string, Tokens> blocks = blocks_of(tokens);
  std::vector<Density> densities;
  add_densities(blocks["transformedparameters"], densities);
  add_densities(blocks["model"], densities);
  std::vector<std::string> faults;
  for (const Tokens declaration : split(blocks["parameters"], ";")) {
    if (declaration.empty()) continue;
    for (const Parameter& parameter : declared_by(declaration)) {
      faults.push_back(fault_of(parameter, densities));
    }
  }
  std::erase(faults, "");
  const auto rejects = [&](const char* block) {
    return std::ranges::count(blocks[block], "reject") > 0;
  };
  if (rejects("functions") || rejects("transformedparameters") || rejects("model")) {
    faults.emplace_back("reject() may cut the prior");
  }
  return fmt::to_string(fmt::join(faults, "; "));
}

}  // namespace bann::stan
