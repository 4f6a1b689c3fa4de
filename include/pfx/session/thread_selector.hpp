#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "pfx/capture/scope.h"
#include "pfx/process/container_record.hpp"
#include "pfx/records/stream.hpp"
#include "pfx/session/config.hpp"

namespace pfx {

// Whose calls a replay shows: -p, --tid, --tree, --container and --pod name threads, and --comm
// and --exclude-pid narrow those. All the nodes of a replay share one.
class ThreadChoice {
 public:
  // Throws Error.
  explicit ThreadChoice(const Config& config);

  bool narrows() const { return names_some_ || narrows_further_; }
  bool follows() const { return target_.follow; }
  bool names_thread(uint32_t tid) const;
  bool names_process(const pfx_thread& thread, std::string_view process_name) const;
  bool names_container(const ContainerRecord& container);
  // `is_named` is whether any of the three above holds for it.
  bool keeps(const pfx_thread& thread, std::string_view process_name, bool is_named);
  // Warns if nothing was kept, and says what there was.
  void explain_if_empty() const;

 private:
  bool has_wanted_name(std::string_view name) const;

  const TargetConfig& target_;
  const SelectionConfig& selection_;
  bool names_some_;
  bool narrows_further_;
  std::vector<pfx_name_matcher> globs_;
  bool kept_any_ = false;
  std::set<std::string> other_processes_;  // the first few of each
  std::set<std::string> other_containers_;
};

// Passes on one node's records of the chosen threads, as if only those had been traced.
//
// A thread can come into the choice and leave it by a rename, an exec or a move. So the records
// that describe a thread are held back until it is first chosen. From then on they always pass, and
// only its calls and signals depend on the choice.
class ThreadSelector final : public RecordSink {
 public:
  ThreadSelector(ThreadChoice& choice, RecordSink& next) : choice_(choice), next_(next) {}

  void on_records(Bytes records) override;

 private:
  struct KnownThread {
    pfx_thread record{};
    bool followed = false;  // it descends from a thread that --tid names
    bool chosen = false;
    bool introduced = false;
    // An execve counts as made under the old name, as it does in a live trace.
    std::optional<uint32_t> exec_sequence;
    bool chosen_before_exec = false;
  };
  struct KnownProcess {
    std::vector<std::byte> held;  // its records from before it was introduced
    std::string name;
    std::set<uint32_t> tids;
    bool named = false;
    bool introduced = false;
  };

  void on_record(const pfx_header& header, Bytes record);
  void on_thread(const pfx_thread& record);
  void on_exit(pfx_exit record);
  void on_process_fact(const pfx_header& header, Bytes record);
  bool passes(const pfx_header& header);
  void reconsider(KnownThread& thread, KnownProcess& process);
  void send(const pfx_thread& record, pfx_record_type type);

  ThreadChoice& choice_;
  RecordSink& next_;
  std::unordered_map<uint32_t, KnownThread> threads_;
  std::unordered_map<uint32_t, KnownProcess> processes_;
  std::set<uint64_t> named_cgroups_;
};

}  // namespace pfx
