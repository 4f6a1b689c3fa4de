#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "pfx/capture/hooks.h"
#include "pfx/capture/inquiry.hpp"
#include "pfx/capture/perf_events.hpp"
#include "pfx/capture/request.hpp"

struct bpf_object;
struct bpf_program;

namespace pfx {

// Where a program runs, from the name of its section.
struct Section {
  enum Kind : uint8_t {
    hook,   // "hook/TRACEPOINT"
    perf,   // "perf/TRACEPOINT", the same as a perf-style program
    event,  // "event/NAME", of a software perf event
    walk,   // "walk/ITERATOR", the sweep
    other,  // one that libbpf knows
  };

  static Section of(const bpf_program& program);

  Kind kind = other;
  std::string place;
};

// How one tracepoint is hooked.
struct Attachment {
  int perf_event = -1;           // if open, the program of the section "perf/NAME" comes first
  int copies = 1;                // of the program of "hook/NAME", as `tp_btf`
  std::optional<pfx_hook> hook;  // unset if its skipped runs lose nothing unnoticed

  int programs() const { return (perf_event >= 0) + copies; }
};

// Chooses how to attach each hook, so that the kernel skips none.
//
// `tp_btf` is the cheapest way. But from Linux 7.0 such a program can be preempted, and is then
// skipped for every other task on that CPU until it runs again. There, a hook is attached as a
// perf-style program, which is never preempted. That kind is skipped only while some task is
// preempted in a BPF map syscall, so for forks, execs and exits a `tp_btf` copy covers for it.
//
// A hook gets several `tp_btf` copies instead if perf events are refused, or if its perf record
// lacks what it needs. An event is then lost only while all the copies are preempted on one CPU.
class HookPlan {
 public:
  // Call it before the object is loaded. It leaves in just the programs of these hooks, and sizes
  // the maps that copies need.
  void decide(bpf_object& object, std::span<const Hook> hooks, Inquiry& inquiry);

  Attachment of(const std::string& tracepoint) const;
  bool is_preemptible() const { return is_preemptible_; }
  bool has_preemptible_call_hooks() const { return of("sys_exit").copies > 1; }
  bool lacks_perf_events() const { return perf_error_ != 0; }
  uint16_t hooks_with_copies() const;
  // In words, for --check.
  std::string describe() const;

 private:
  void size_maps(bpf_object& object) const;

  bool is_preemptible_ = false;
  int perf_error_ = 0;
  PerfEvents events_;
  std::map<std::string, Attachment> attachments_;
};

}  // namespace pfx
