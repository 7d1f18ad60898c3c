#include "bann/recipe.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace bann {
namespace {

constexpr std::int64_t day_length = 86'400'000;
constexpr std::array<std::pair<std::string_view, std::int64_t>, 5> units{
    {{"d", day_length}, {"h", 3'600'000}, {"min", 60'000}, {"s", 1000}, {"ms", 1}}};

Value stored_term(const Term& term) {
  Value table = Value::table()
                    .set("name", term.name)
                    .set("form", std::string(Term::form_names[static_cast<std::size_t>(term.form)]))
                    .set("column", term.column)
                    .set("nearest", term.nearest)
                    .set("farthest", term.farthest);
  if (term.coverage < 1) table.set("coverage", term.coverage);
  if (term.form == Term::Form::category) table.set("label", term.label);
  if (const auto& snow = term.stores.snow) {
    table.set("temperature", snow->temperature)
        .set("unit", snow->unit)
        .set("threshold", snow->store.threshold)
        .set("melt", snow->store.melt);
  }
  if (const auto& soil = term.stores.soil) {
    table.set("evaporation", soil->evaporation)
        .set("evaporation_unit", soil->unit)
        .set("rate", soil->rate)
        .set("capacity", soil->store.capacity);
    if (soil->memory) table.set("memory", *soil->memory);
    if (const auto& routing = soil->routing) {
      table.set("exchange", routing->exchange)
          .set("routing", routing->capacity)
          .set("delay", routing->delay);
    }
  }
  if (term.form == Term::Form::decay) {
    table.set("steps", term.decay.steps)
        .set("mean", term.decay.mean)
        .set("spacing", term.decay.spacing);
  }
  if (term.transform.transformed) {
    table.set("power", term.transform.power).set("offset", term.transform.offset);
  }
  return table;
}

Term term_from(const Value& table) {
  const auto form = Term::form_named(table["form"].text());
  if (!form) table.fail("the stored run has an input of a form that this version does not know");
  Term term{table["name"].text(), *form, table["column"].text(), table["nearest"].integer(),
            table["farthest"].integer()};
  if (table.has("coverage")) term.coverage = table["coverage"].real();
  if (table.has("label")) term.label = table["label"].text();
  if (table.has("temperature")) {
    term.stores.snow = Term::Snow{table["temperature"].text(),
                                  table["unit"].text(),
                                  {table["threshold"].real(), table["melt"].real()}};
  }
  if (table.has("evaporation")) {
    term.stores.soil = Term::Soil{table["evaporation"].text(),
                                  table["evaporation_unit"].text(),
                                  table["rate"].real(),
                                  {table["capacity"].real()}};
    if (table.has("memory")) term.stores.soil->memory = table["memory"].real();
    if (table.has("routing")) {
      term.stores.soil->routing = support::Routing{table["exchange"].real(),
                                                   table["routing"].real(), table["delay"].real()};
    }
  }
  if (form == Term::Form::decay) {
    term.decay = {table["steps"].real(), table["mean"].real(), table["spacing"].real()};
  }
  if (table.has("power")) term.transform = {true, table["power"].real(), table["offset"].real()};
  return term;
}

}  // namespace

std::string TimeStep::text() const {
  if (months > 0) return std::to_string(months) + "mo";
  for (const auto& [name, length] : units) {
    if (milliseconds > 0 && milliseconds % length == 0) {
      return std::to_string(milliseconds / length) + std::string(name);
    }
  }
  return "row";
}

TimeStep TimeStep::parse(const Value& text) {
  const std::string& written = text.text();
  if (written == "row") return {};
  std::int64_t count = 0;
  const char* end = written.data() + written.size();
  const std::string_view unit(std::from_chars(written.data(), end, count).ptr, end);
  if (count > 0 && unit == "mo" && count <= 120'000) return {.months = count};
  for (const auto& [name, length] : units) {
    if (count > 0 && unit == name && count <= 4'000'000 * (day_length / length)) {
      return {.milliseconds = count * length};
    }
  }
  text.fail("'" + written + "' is not a time step; write 30s, 15min, 1h, 1d, 1mo or row");
}

std::optional<Term::Form> Term::form_named(std::string_view name) {
  const auto* found = std::ranges::find(form_names, name);
  if (found == form_names.end()) return std::nullopt;
  return static_cast<Term::Form>(found - form_names.begin());
}

std::int64_t Recipe::nearest_target_lag() const {
  std::int64_t nearest = 0;
  for (const Term& term : terms) {
    if (term.reads(target) && (nearest == 0 || term.nearest < nearest)) nearest = term.nearest;
  }
  return nearest;
}

Value Recipe::stored() const {
  Value list = Value::list();
  for (std::size_t k = 0; k < terms.size(); ++k) {
    list.push(stored_term(terms[k]).set("lowest", lowest[k]).set("highest", highest[k]));
  }
  return Value::table()
      .set("target", target)
      .set("lead", lead)
      .set("step", step.text())
      .set("terms", list);
}

Recipe Recipe::from(const Value& stored) {
  Recipe recipe{stored["target"].text(), stored["lead"].integer(), TimeStep::parse(stored["step"])};
  for (const Value& term : stored["terms"].items()) {
    recipe.terms.push_back(term_from(term));
    recipe.lowest.push_back(term["lowest"].real());
    recipe.highest.push_back(term["highest"].real());
  }
  return recipe;
}

}  // namespace bann
