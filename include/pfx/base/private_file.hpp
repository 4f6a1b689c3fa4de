// Making the files that hold a trace. The tracer usually runs as root, often in a folder such as
// /tmp, so no other user may get to read the trace, or to choose the file that it overwrites.
//
// "The user" is the one who ran the tracer, also through sudo. A new file is theirs, with mode
// 0600. Only their links and files, and root's, are trusted. Every function throws Error.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "pfx/base/unique_fd.hpp"

namespace pfx {

// What becomes of a regular file that is there already.
enum class OldFile : uint8_t { appended_to, emptied, made_private };

// A name in a folder. The folder is held open, so no later rename or link can redirect the name.
class OutputPath {
 public:
  // Follows the links that lead to the folder. `option` gave the path, and is named in errors.
  OutputPath(const std::string& path, std::string_view option);

  // The same folder, and a longer name.
  OutputPath with_suffix(std::string_view suffix) const;
  // Where the name leads, if it is a link.
  OutputPath followed() const;

  // Follows the name. Refuses a file that another user may have planted.
  UniqueFd open(OldFile old) const;
  // Has `fill` write a new file, which then takes the name in one step.
  void replace(const std::function<void(UniqueFd file)>& fill) const;
  void require_writable_folder() const;

  const std::string& given() const { return given_; }

 private:
  OutputPath(const OutputPath& other, std::string_view suffix);

  void descend(std::string_view path, unsigned& links_left);
  void follow(unsigned& links_left);
  UniqueFd open_old(OldFile old) const;
  void require_not_planted(int file) const;
  [[noreturn]] void fail(int error_number) const;
  [[noreturn]] void refuse(std::string_view reason) const;

  std::string given_;
  std::string_view option_;
  UniqueFd folder_;
  std::string name_;
};

}  // namespace pfx
