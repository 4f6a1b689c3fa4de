#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <map>
#include <unordered_map>

#include "pfx/events/events.hpp"
#include "pfx/events/operation.hpp"

namespace pfx {

// Joins the submissions and completions of io_uring operations into calls, one for each completion.
// Runs on the decoding thread.
//
// An operation is fresh until it has waited long enough to be reported as pending. Two kinds are
// not reported then, since they may well be over: one that skips its completion, whose end the
// kernel tells a little later, and one whose ring has lost records since its submission. If the
// second kind never gets its end, it is counted as lost.
class OperationPairer {
 public:
  explicit OperationPairer(EventSink& sink) : sink_(sink) {}

  // A shorter time than the default has no effect.
  void report_pending_after(uint64_t wait_ns);

  // The ids of operations count on from this.
  void set_last_id(uint64_t id) { last_id_ = id; }

  // Takes the records that have a PFX_CALL_URING flag. `thread` is the one that the header names.
  void on_record(Bytes record, const Thread& thread, Abi abi);
  void on_loss(const pfx_uring_loss& loss);
  void on_tick(uint64_t time_ns);
  // Ends the operations of a thread that is about to go.
  void on_thread_end(const Thread& thread, uint64_t time_ns, bool detached);
  void on_finish(uint64_t time_ns);

  // The operations that were submitted and whose end was lost. The kernel has not counted them.
  uint64_t lost() const { return lost_; }

 private:
  enum class Stage : uint8_t { fresh, pending, unannounced };
  enum class Ending : uint8_t { request_reused, thread_ended, detached };
  struct Operation;
  using Operations = std::list<Operation>;
  using ByRequest = std::unordered_map<uint32_t, Operations::iterator>;
  using ByTag = std::multimap<OperationTag, Operations::iterator>;

  struct Operation {
    Call call;  // as it was submitted; `sequence` is its request
    ItemBuffer items;
    Stage stage = Stage::fresh;
    uint64_t submitted_ns = 0;         // a multishot operation's entry_ns moves on
    ByTag::iterator tag_entry;         // valid once indexes_tags_
    ByRequest::node_type spare_entry;  // while it lies in spare_
  };

  // The first items of a submission or a completion whose own record has yet to come.
  struct Parts {
    uint64_t time_ns = 0;
    ItemBuffer items;
  };

  void add_part(const pfx_header& header, Bytes items);
  void gather(const pfx_header& header, Bytes items, ItemBuffer& all);
  void submit(const Call& call, const pfx_header& header, Bytes items);
  void complete(Call call, const pfx_header& header, Bytes items);
  void complete_by_tag(Call call, Bytes items);
  void end_silently(const Call& end, const pfx_header& header);
  void report_alone(Call call);
  void report_pending(const Operation& operation, uint64_t time_ns, bool is_last);
  void report_without_result(const Operation& operation, uint64_t time_ns, CallState state);
  bool may_be_lost(const Operation& operation) const;
  bool take_completion_shown_alone(const Operation& operation);
  void lose(const Operation& operation, uint64_t time_ns);
  void mark_losses(uint64_t time_ns);
  void end(Operations::iterator operation, uint64_t time_ns, Ending ending);
  void move_to(Stage stage, Operations::iterator operation);
  void index_tag(Operations::iterator operation);
  void forget(Operations::iterator operation);
  Operations& list_of(Stage stage) { return lists_[static_cast<size_t>(stage)]; }

  static constexpr uint64_t shortest_wait_ns = 20'000'000;

  EventSink& sink_;
  uint64_t pending_after_ns_ = shortest_wait_ns;
  uint64_t last_id_ = 0;
  std::array<Operations, 3> lists_;  // by stage, the oldest first
  Operations spare_;                 // so that a steady flow of operations allocates nothing
  ByRequest by_request_;
  // Only a completion queue that overflows needs this, so it is begun at the first overflow.
  ByTag by_tag_;
  bool indexes_tags_ = false;
  // How many completions could not be told from their namesakes', and were shown by themselves.
  std::map<OperationTag, size_t> shown_alone_;
  // By ring, and for every ring: the last id that was given before the latest loss.
  std::unordered_map<uint32_t, uint64_t> last_id_at_loss_;
  uint64_t last_id_at_any_loss_ = 0;
  uint64_t lost_ = 0;
  // Losses of one thread that the sink has yet to hear of.
  const Thread* losing_thread_ = nullptr;
  uint64_t unmarked_losses_ = 0;
  std::unordered_map<uint32_t, Parts> parts_;  // by request
  ItemBuffer completion_;
  ItemBuffer joined_;
};

}  // namespace pfx
