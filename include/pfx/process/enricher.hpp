#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "pfx/events/events.hpp"
#include "pfx/process/container_record.hpp"
#include "pfx/process/departures.hpp"
#include "pfx/process/file_access.hpp"
#include "pfx/process/lost_exits.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {

// Adds to the stream what only this machine can tell: ELF identities, and the names of interfaces
// and containers. All later stages then depend on records alone. Runs on the decoding thread.
class Enricher : public RecordSink {
 public:
  // The container that a thread is in; its name is empty if there is none.
  using ContainerNamer = std::function<ContainerRecord(const pfx_thread&)>;

  Enricher(FileAccess& access, RecordSink& next, ContainerNamer name_container = {},
           std::string proc_root = "/proc");
  void on_records(Bytes records) override;

 private:
  struct Known {
    uint32_t generation = 0;
    ElfIdentity identity;
    bool retry = false;  // the look-up failed, but another thread of the group may do better
  };

  void identify(const pfx_thread& thread);
  ElfIdentity identity_of_program(const pfx_thread& thread);
  void name_container(const pfx_thread& thread);
  void name_interfaces(uint64_t time_ns);
  void add_name(pfx_record_type type, uint64_t key, const std::string& name, uint64_t time_ns);

  FileAccess& access_;
  RecordSink& next_;
  ContainerNamer name_container_;
  std::string proc_root_;
  std::unordered_map<uint32_t, Known> processes_;
  std::unordered_map<uint64_t, ElfIdentity> native_programs_;  // by inode
  Departures departures_;
  std::unordered_set<uint64_t> named_cgroups_;
  std::map<uint64_t, std::string> interfaces_;
  uint64_t next_interface_check_ns_ = 0;
  LostExits lost_exits_;
  std::vector<std::byte> added_;
};

}  // namespace pfx
