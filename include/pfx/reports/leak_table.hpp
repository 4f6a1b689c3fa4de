#pragma once

#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "pfx/events/events.hpp"

namespace pfx {

struct LeakKind {
  auto origin() const { return std::tie(process, inherited, stack); }
  bool operator<(const LeakKind& other) const {
    return std::tie(process, inherited, stack, file) <
           std::tie(other.process, other.inherited, other.stack, other.file);
  }

  ProcessKey process;
  bool inherited;
  std::string stack;  // empty if unknown
  std::string file;
};

struct Leak {
  uint32_t pid = 0;
  const FleetNode* node = nullptr;
  std::string comm;
  uint64_t count = 0;
  std::vector<int> numbers;  // the first few
};

using LeakedFile = std::pair<const LeakKind, Leak>;

struct LeakRow {
  // A file's name, or a pattern that stands for many: "/tmp/upload-*.tmp".
  struct Name {
    std::string text;
    uint64_t count = 0;
  };

  std::vector<int> numbers() const;  // the lowest few

  uint64_t count = 0;
  std::vector<Name> names;               // the commonest first
  std::vector<const LeakedFile*> files;  // the first has the row's stack
};

// Counts leaked descriptors, and groups them so that one fault in a program is one row.
class LeakTable {
 public:
  // Gives the frames of a stack that tell which instruction called the library.
  using CallSiteFinder = std::function<std::string(const std::string& stack)>;

  // Returns false if there was no room to count it.
  bool add(const Thread& holder, int number, const std::string& file, const std::string& stack,
           bool inherited);
  // The largest first, and the inherited last. All that one stack opened is one row. Without
  // stacks each file has its own, unless `folds_names` and many have like names.
  std::vector<LeakRow> rows(bool folds_names, const CallSiteFinder& call_site_of) const;

  bool is_full() const { return is_full_; }

 private:
  std::map<LeakKind, Leak> leaks_;
  size_t bytes_ = 0;
  bool is_full_ = false;
};

}  // namespace pfx
