#pragma once

#include <set>
#include <vector>

#include "pfx/failures/failure_table.hpp"

namespace pfx {

// One thread's searches in progress. A search is a run of tries at one name in several folders, as
// along PATH. It ends in success when the name is found, and in failure when the thread moves on.
class Searches {
 public:
  using Ended = std::vector<Failure>;

  static bool can_be_part(const Failure& failure);

  // After a miss, the loader asks whether the folder is there at all.
  bool asks_for_last_folder(const Failure& failure) const;

  // These append the searches that have found nothing to `ended`.
  void add(Failure failure, uint64_t time_ns, Ended& ended);
  // Returns how many failed calls it has made up for.
  uint64_t take_success(const Attempt& success, uint64_t time_ns, Ended& ended);
  void end_all(Ended& ended);

 private:
  struct Search {
    Failure absent;  // its `count` is 0 while every try was denied
    std::vector<Failure> denied;
    std::string name;
    std::string first_name;            // as it was tried
    std::vector<std::string> folders;  // the first of those that were tried
    std::set<size_t> tried;            // the hashes of the folders
    std::string last_path;
    uint64_t last_ns = 0;
    unsigned other_files_used = 0;
  };

  static void end(Search& search, Ended& ended);
  void end_stale(uint64_t time_ns, Ended& ended);

  std::vector<Search> open_;  // the one that was added to last comes last
};

}  // namespace pfx
