#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace pfx {

// The processes that were running when it was made, without kernel threads, zombies and the tracer.
class ProcessList {
 public:
  ProcessList();

  // Those whose kernel name, executable, script or argv[0] is `name`. A name with a slash is a
  // whole path.
  std::vector<uint32_t> named(const std::string& name);
  // For the message when nothing is named so: the names that resemble it, likeliest first.
  std::vector<std::string> names_near(std::string_view name) const;

  std::vector<uint32_t> children_of(uint32_t pid) const;
  // 0 if it is not listed.
  uint32_t parent_of(uint32_t pid) const;

 private:
  struct Entry {
    uint32_t parent = 0;
    std::string comm;
    std::string executable;
    std::string argv0;
    std::string script;
  };

  void read_names();

  std::map<uint32_t, Entry> entries_;  // by pid
  bool has_names_ = false;
};

// The process that a thread belongs to; the id itself if there is no such thread.
uint32_t process_of_thread(uint32_t tid);

}  // namespace pfx
