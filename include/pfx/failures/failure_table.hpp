#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "pfx/failures/weight.hpp"

namespace pfx {

// One row: all the calls that failed alike, or a search that found nothing.
struct Failure : Attempt {
  using Key = std::tuple<std::string, int, std::string>;

  Key key() const { return {subject, error, subject.empty() ? name : destination}; }
  void merge(Failure other);
  // Whether this success shows that the failure was not for good.
  bool is_undone_by(const Attempt& success) const;
  // Higher for a likelier cause.
  int rank() const;
  bool is_optional() const { return weight <= Weight::probe && !is_blamed(); }
  bool is_blamed() const { return is_complained_of || is_last; }

  Weight weight = Weight::incidental;
  std::string cause;                 // raw bytes
  std::vector<std::string> folders;  // of a search: the first of those that it tried
  uint64_t count = 1;
  uint64_t serial = 0;    // rises from call to call
  uint64_t progress = 0;  // of its process by then; see ProcessFailures
  ProcessKey process{};
  uint32_t pid = 0;
  std::string comm;
  bool is_shared = false;         // with other processes
  bool is_complained_of = false;  // the process named it on stderr
  bool is_last = false;           // the process then failed, and this is the likeliest reason
};

// The failures that their processes have moved on from.
//
// When it fills up, it turns away the lighter ones first, so that a flood of missing files leaves
// room for a denial.
class FailureTable {
 public:
  void add(Failure failure);
  // Drops those that the success has undone, and returns how many calls they stood for.
  uint64_t undo(const Attempt& success, ProcessKey process);
  Failure* find(const Failure::Key& key);

  // The likeliest cause first.
  std::vector<const Failure*> ranked() const;
  uint64_t turned_away() const { return turned_away_; }

 private:
  std::map<Failure::Key, Failure> rows_;
  size_t bytes_ = 0;
  uint64_t turned_away_ = 0;
};

}  // namespace pfx
