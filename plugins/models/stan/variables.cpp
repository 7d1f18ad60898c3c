#include "variables.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <sstream>

namespace bann::stan {
namespace {

struct Element {
  std::string variable;
  std::vector<std::size_t> indices;  ///< from 1
};

Element element_of(const std::string& name) {
  std::size_t mark = name.find_first_of(".:");
  Element element{name.substr(0, mark)};
  // The store has coordinates of these names, and no name in Stan can end so.
  if (element.variable == "chain" || element.variable == "draw") element.variable += "__";
  while (mark != std::string::npos) {
    const std::size_t next = name.find_first_of(".:", mark + 1);
    const std::string part = name.substr(mark + 1, next - mark - 1);
    if (name[mark] == '.' && std::isdigit(part.front()) != 0) {
      element.indices.push_back(std::stoul(part));
    } else {
      element.variable += '.' + part;
    }
    mark = next;
  }
  return element;
}

}  // namespace

Variables variables_of(const std::string& names) {
  std::vector<Element> elements;
  std::istringstream lines(names);
  for (std::string name; std::getline(lines, name);) elements.push_back(element_of(name));

  std::vector<Group> groups;
  std::map<std::string, std::size_t> numbers;
  for (const auto& [variable, indices] : elements) {
    const auto [known, added] = numbers.emplace(variable, groups.size());
    if (added) groups.push_back({.name = variable, .shape = indices});
    std::vector<std::size_t>& shape = groups[known->second].shape;
    std::ranges::transform(shape, indices, shape.begin(), std::ranges::max);
  }
  Layout layout;
  for (Group& group : groups) layout.add(std::move(group));

  Variables variables{layout.groups};
  for (const auto& [variable, indices] : elements) {
    const Group& group = variables.groups[numbers[variable]];
    std::size_t place = 0;
    for (std::size_t k = 0; k < indices.size(); ++k) {
      place = (place * group.shape[k]) + indices[k] - 1;
    }
    variables.places.push_back(group.offset + place);
  }
  return variables;
}

}  // namespace bann::stan
