#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

namespace bann {

/// The list of the files that bann wrote at the top of a results folder, by which it tells them
/// from the user's. Hold Lock::tables to change it.
class Ledger {
 public:
  struct File {
    std::string name;
    std::string bytes;
  };

  static bool is_in(const std::string& directory);
  explicit Ledger(std::string directory);

  /// Lists a file with these bytes.
  void add(const File& file);
  /// Lists a file whatever it holds, for one that the core does not write itself.
  void add_unchecked(const std::string& name);
  /// Whether there is a file of this name that is not listed.
  bool is_foreign(const std::string& name) const;
  /// Whether a file holds other bytes than were listed.
  bool is_edited(const std::string& name) const;

  /// Writes files, none of which may be foreign. One that was edited is set aside first, and the
  /// result tells of each.
  std::vector<std::string> write(const std::vector<File>& files);
  /// Removes every listed table but these. One that was edited is the user's, and stays.
  void remove_tables_but(const std::vector<std::string>& kept);
  void save() const;

 private:
  using Entry = std::pair<std::string, std::string>;  // name and hash
  std::string path_of(const std::string& name) const { return directory_ + "/" + name; }
  bool lists(const std::string& name) const;
  void erase(const std::string& name);

  std::string directory_;
  std::set<Entry> entries_;
};

/// A path under outdated/ that nothing has: NAME.1, NAME.2, …
std::string place_for_outdated(const std::string& directory, const std::string& name);
/// Moves a file that is in bann's way to outdated/, and returns a sentence that says so.
std::string set_aside(const std::string& directory, const std::string& path);
/// True for a link to nothing too.
bool is_taken(const std::string& path);

}  // namespace bann
