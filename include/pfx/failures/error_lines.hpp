#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "pfx/base/words.hpp"
#include "pfx/records/failures.h"

namespace pfx {

// Joins the pieces that a process writes to stderr into lines. A line whose start is lost, or that
// is too long, begins with "...".
class ErrorLines {
 public:
  // Calls visit(line) for each line that this ends, unless it is blank.
  template <typename Visit>
  void add(std::string_view piece, bool follows_gap, Visit&& visit) {
    if (follows_gap) {
      last_.clear();
      open_ = "...";
    }
    for (size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;
         piece.remove_prefix(end + 1)) {
      open_ += piece.substr(0, end);
      end_line(visit);
    }
    open_ += piece;
    if (open_.size() > PFX_ERROR_OUTPUT_BYTES)
      open_.replace(0, open_.size() - PFX_ERROR_OUTPUT_BYTES, "...");
  }

  template <typename Visit>
  void end_line(Visit&& visit) {
    if (const std::string_view line = trimmed(open_); !line.empty() && line != "...") {
      last_ = line;
      visit(std::string_view(last_));
    }
    open_.clear();
  }

  const std::string& last() const { return last_; }

 private:
  std::string open_;
  std::string last_;
};

}  // namespace pfx
