#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "pfx/decode/named_files.hpp"

namespace pfx {

// The kinds of line in an inventory. In the order of their names, so that its text is sorted.
enum class Use : uint8_t { connect, create, remove, denied, exec, listen, missing, read, write };

std::optional<Use> use_of_error(int error);

// Works out what a call did to which files, or what its failure proves about them.
class UsedFiles {
 public:
  // A call failed on one of these two paths, and its error does not tell which.
  using Doubt = std::tuple<Use, std::string, std::string>;
  struct Findings {
    std::vector<std::pair<Use, std::string>> uses;
    std::optional<Doubt> doubt;
    bool is_like_mkstemp = false;
  };

  // Valid until the next read().
  const Findings& read(const CallMeaning& meaning);
  std::string path_of_socket(const CallMeaning& meaning, const SocketAddress& address);

  // Whether some call so far had a path that stays relative, or one that was not captured.
  bool lacked_directory() const { return lacked_directory_; }
  bool lacked_path() const { return lacked_path_; }

 private:
  std::string path_of(const CallMeaning& meaning, const CallMeaning::Path& path);
  std::string path_of(const Descriptor& descriptor, Role role);
  bool has_folder_of_new_name(const CallMeaning& meaning, const std::string& old_path,
                              const std::string& new_path);
  void add(Use use, std::string path);
  void add_success(const CallMeaning& meaning, Role role, const std::string& path);
  void add_open(const CallMeaning& meaning, std::string path);
  void add_failure(const CallMeaning& meaning, Use use);

  NamedFiles named_files_;
  PathBuffer buffer_{};
  Findings findings_;
  bool lacked_directory_ = false;
  bool lacked_path_ = false;
};

}  // namespace pfx
