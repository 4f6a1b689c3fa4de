#include "pfx/process/call_pairer.hpp"
#include "pfx/process/wire_call.hpp"
#include "pfx/records/layout.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace pfx {
namespace {

// A call that outlasts these was not woken by the signal, which is then shown without waiting.
constexpr uint64_t longest_signal_hold_ns = 200'000'000;
constexpr uint64_t longest_stop_hold_ns = 50'000'000;
constexpr size_t max_held_signals = 64;
constexpr size_t max_held_item_bytes = 256;

bool was_interrupted(const Call& call) { return call.error() == EINTR || is_restart(call.error()); }

}  // namespace

bool CallPairer::has_ended(uint32_t sequence) const {
  return started_ && (is_before(sequence, sequence_) || (sequence == sequence_ && ended_));
}

// The sweep gives a call whose entry no hook saw the thread's next sequence number. If the kernel
// skips that call's exit hook too, a later call comes with the same number.
bool CallPairer::is_another_than_noticed(const pfx_call& wire) const {
  if (!blocked_ || !noticed_) return false;
  // The arguments of a socketcall are in memory, which only one of the two may have read.
  return wire.number != noticed_->number ||
         (wire.subcall == noticed_->subcall && !std::ranges::equal(wire.args, noticed_->args));
}

void CallPairer::move_to(uint32_t sequence) {
  if (started_ && sequence == sequence_) return;
  if (blocked_) sink_.on_abandoned(thread_);
  while (!held_signals_.empty() && is_before(held_signals_.front().header.sequence, sequence)) {
    report(held_signals_.front(), held_signals_.front().items);
    held_signals_.erase(held_signals_.begin());
  }
  started_ = true;
  sequence_ = sequence;
  ended_ = blocked_ = false;
  parts_.clear();
  swept_parts_.clear();
}

[[gnu::flatten]] void CallPairer::on_call_record(Bytes record, Abi abi) {
  const auto wire = load<pfx_call>(record);
  const pfx_header& header = wire.header;
  const bool swept = header.flags & PFX_CALL_SWEPT;
  if (record.size() < sizeof wire || (swept && has_ended(header.sequence))) return;
  const Bytes items = record.subspan(sizeof wire);
  move_to(header.sequence);
  if (header.type == PFX_RECORD_PART) return (swept ? swept_parts_ : parts_).add(items);
  if (header.type == PFX_RECORD_REJECTED) {
    note_losses(wire.lost, header.time_ns);
    return close();
  }
  const bool is_another = is_another_than_noticed(wire);
  if (is_another) {
    sink_.on_abandoned(thread_);
    blocked_ = false;
  }
  note_losses(wire.lost, header.time_ns);

  Call call = call_of(wire, thread_, abi);
  call.captured = Captured(items);
  call.resumed = blocked_;
  if (blocked_) call.entry_ns = blocked_since_ns_;
  // BPF has dated it from when the sweep noticed the earlier call.
  if (is_another && !call.entry_seen) call.entry_ns = call.exit_ns;
  if (held_stop_ && !call.resumed && !was_interrupted(call)) release_stop();
  if (header.type == PFX_RECORD_ENTRY) return report_entry(call, items);

  if (!parts_.empty()) {
    parts_.add(items);
    call.captured = parts_.view();
    call.cut_short |= parts_.overflowed();
  }
  blocked_ = false;
  sink_.on_call(call);
  close();
}

void CallPairer::on_fault_record(Bytes record, Abi abi) {
  const auto wire = load<pfx_call>(record);
  const pfx_header& header = wire.header;
  if (std::exchange(fault_sequence_, header.sequence) != header.sequence) fault_parts_.clear();
  fault_parts_.add(bytes_after(record, sizeof wire));
  if (header.type != PFX_RECORD_CALL) return;
  note_losses(wire.lost, header.time_ns);
  Call fault = call_of(wire, thread_, abi);
  fault.captured = fault_parts_.view();
  sink_.on_call(fault);
  fault_parts_.clear();
}

[[gnu::noinline]] void CallPairer::report_entry(Call& call, Bytes items) {
  if (blocked_) return;
  blocked_ = true;
  blocked_since_ns_ = call.entry_ns;
  noticed_.reset();
  if (!call.entry_seen) noticed_ = {call.number, call.subcall, call.args};
  call.state = CallState::blocked;
  call.cut_short |= parts_.overflowed() || swept_parts_.overflowed();
  ItemBuffer joined;
  joined.append(parts_.view());
  joined.append(swept_parts_.view());
  joined.append(Captured(items));
  call.captured = joined.view();
  sink_.on_blocked(call);
  swept_parts_.clear();
}

void CallPairer::close() {
  if (blocked_) sink_.on_abandoned(thread_);
  blocked_ = false;
  ended_ = true;
  parts_.clear();
  swept_parts_.clear();
  if (holds_signals()) release_overdue_signals(UINT64_MAX);
}

void CallPairer::note_losses(uint32_t lost, uint64_t time_ns) {
  if (!is_before(lost_, lost)) return;
  sink_.on_lost(&thread_, lost - lost_, time_ns);
  reported_losses_ += lost - lost_;
  lost_ = lost;
}

void CallPairer::on_signal(Bytes record) {
  auto signal = load<pfx_signal>(record);
  if (signal.header.flags & PFX_SIGNAL_PASSED_ON) {
    signal.header.flags |= PFX_SIGNAL_DURING_CALL;
    signal.header.sequence = sequence_ + (ended_ || !started_ ? 1 : 0);
  }
  const bool waits =
      signal.header.flags & PFX_SIGNAL_DURING_CALL && !has_ended(signal.header.sequence);
  const Bytes items = bytes_after(record, sizeof signal);
  if (waits && held_signals_.size() < max_held_signals) {
    const Bytes kept = items.first(items.size() <= max_held_item_bytes ? items.size() : 0);
    return held_signals_.push_back({signal, {kept.begin(), kept.end()}});
  }
  release_overdue_signals(UINT64_MAX);
  report(signal, items);
}

void CallPairer::on_group_stop(const pfx_signal& signal) {
  release_stop();
  held_stop_ = signal;
  held_stop_->header.flags = PFX_SIGNAL_ONLY_STOP;
}

void CallPairer::release_stop() {
  if (const auto stop = std::exchange(held_stop_, std::nullopt)) report(*stop);
}

[[gnu::noinline]] void CallPairer::release_overdue_signals(uint64_t now_ns) {
  const auto is_overdue = [&](const pfx_signal& signal, uint64_t longest_hold_ns) {
    return signal.header.time_ns < now_ns - std::min(now_ns, longest_hold_ns);
  };
  if (held_stop_ && is_overdue(*held_stop_, longest_stop_hold_ns)) release_stop();
  std::erase_if(held_signals_, [&](const HeldSignal& signal) {
    if (!is_overdue(signal, longest_signal_hold_ns)) return false;
    report(signal, signal.items);
    return true;
  });
}

[[gnu::noinline]] void CallPairer::report(const pfx_signal& signal, Bytes items) {
  const Bytes info = std::as_bytes(std::span(signal.info));
  if (signal.header.flags & PFX_SIGNAL_ONLY_STOP) {
    return sink_.on_stop(thread_, load<int>(info), signal.header.time_ns);
  }
  sink_.on_signal({.thread = &thread_,
                   .time_ns = signal.header.time_ns,
                   .instruction_pointer = signal.instruction_pointer,
                   .number = load<int>(info),
                   .stops = (signal.header.flags & PFX_SIGNAL_STOPS) != 0,
                   .info = info,
                   .captured = Captured(items)});
}

}  // namespace pfx
