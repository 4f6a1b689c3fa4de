#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "pfx/events/per_thread.hpp"
#include "pfx/reports/stalls.hpp"
#include "pfx/reports/time_scenes.hpp"

namespace pfx {

enum class TimeKind : uint8_t { cpu, runq, limit, fault, call, stopped };
inline constexpr size_t time_kinds = 6;

// A thread, or beyond a bound all the later ones that have one name.
struct TimedThread {
  uint32_t index = 0;
  uint32_t pid = 0;  // both 0 if it stands for many
  uint32_t tid = 0;
  uint32_t parent_pid = 0;
  std::string comm;  // raw bytes, like the next two
  std::string process_name;
  std::string command_line;
  const FleetNode* node = nullptr;
  uint64_t cgroup_id = 0;
  uint64_t ns = 0;
  uint32_t limit_millicpus = 0;
  uint64_t waited_until_ns = 0;  // when its last long sleep in a call ended
  bool ended_by_itself = false;
};

// How likely a row is to be the answer. The reports show them in this order.
enum class Standing : uint8_t {
  work,
  background,  // a wait for other traced threads, or of a thread that does little else
  idle,
};

struct TimeRow {
  const TimedThread* thread = nullptr;
  const Scene* scene = nullptr;
  TimeKind kind = TimeKind::cpu;
  Standing standing = Standing::work;
  Idleness idleness = Idleness::none;
  bool is_sampled = false;  // so its time and count are estimates
  uint64_t ns = 0;
  uint64_t asleep_ns = 0;
  uint64_t count = 0;     // of calls or faults
  uint64_t until_ns = 0;  // when the last of them ended
};

struct TimeTotals {
  uint64_t from_ns = UINT64_MAX;
  uint64_t to_ns = 0;
  uint64_t threads = 0;
  uint64_t samples = 0;          // of code
  uint64_t longest_step_ns = 0;  // at which calls were sampled
  uint64_t lost_spans = 0;
  uint64_t unaccounted_ns = 0;
  bool merged_threads = false;
  bool merged_rows = false;
};

// Shares out each thread's time among the scenes that its spans show.
//
// The time that the kernel has pooled waits here for a sample of its kind. So the rows of a thread
// always add up to its time, and only their sizes are estimates.
class TimeLedger {
 public:
  explicit TimeLedger(const FrameTable& frames) : scenes_(frames) {}

  void start(const TraceContext& context) { context_ = &context; }
  void add_thread(const Thread& thread, uint64_t time_ns) { accounts_[thread].seen_ns = time_ns; }
  void add(const Span& span);
  void note_exec(const Thread& thread);
  void end_thread(const Thread& thread, uint64_t time_ns);
  void finish(uint64_t time_ns);

  // These are for after finish().
  std::vector<TimeRow> take_rows() { return std::move(rows_); }
  const std::deque<TimedThread>& threads() const { return threads_; }
  std::vector<Stall> take_stalls() { return stalls_.take(); }
  const TimeTotals& totals() const { return totals_; }

 private:
  // A span, without what lasts only as long as its record.
  struct Entry {
    pfx_span time{};
    const Scene* scene = nullptr;
    uint64_t from_ns = 0;
    uint64_t to_ns = 0;
  };
  struct Account {
    TimedThread* thread = nullptr;
    uint64_t seen_ns = 0;
    uint64_t counted_ns = 0;  // all the time up to this has been taken in
    bool is_closed = false;
    bool has_new_program = false;
    std::array<pfx_share, PFX_ACTIVITIES> pools{};
    std::array<const Scene*, PFX_ACTIVITIES> last_samples{};
    std::optional<Entry> open;         // a call in progress
    const Scene* last_call = nullptr;  // if its latest span was of one
    Stretch stretch;
  };

  TimedThread& enrol(const Thread& thread, std::string_view process_name);
  void describe(Account& account, const Thread& thread);
  void enter(Account& account, Entry entry);
  void close(Account& account, uint64_t time_ns);
  void empty_pools(Account& account);
  void charge(const Account& account, const Scene& scene, pfx_activity activity,
              const pfx_share& share, bool is_sampled);
  TimeRow& row_of(const TimedThread& thread, const Scene& scene, pfx_activity activity,
                  TimeKind kind);

  const TraceContext* context_ = nullptr;
  Scenes scenes_;
  PerThread<Account> accounts_;
  std::deque<TimedThread> threads_;
  std::map<std::pair<const FleetNode*, std::string>, TimedThread*> namesakes_;
  std::vector<TimeRow> rows_;
  std::unordered_map<uint64_t, uint32_t> row_places_;  // by thread, scene and kind
  LongestStalls stalls_;
  TimeTotals totals_;
};

// Sets the standing of each row, and sorts them by that and then by their size.
void rank_rows(std::vector<TimeRow>& rows, const std::deque<TimedThread>& threads);

}  // namespace pfx
