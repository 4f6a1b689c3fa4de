// The text of --blocked: the details of the suspects, and then a verdict that fits on a screen.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string>

#include "pfx/blocked/entries.hpp"
#include "pfx/blocked/verdict_lines.hpp"

namespace pfx {
namespace {

// Without --limit.
constexpr size_t usual_detailed_suspects = 20;
constexpr size_t usual_listed_suspects = 10;

// The threads of one suspect get an entry for each party that they wait for.
constexpr size_t most_entries_of_suspect = 4;
constexpr size_t most_masters = 3;
constexpr ptrdiff_t screen_lines = 24;

bool is_deadlocked(const Suspect& suspect) {
  return !suspect.threads.empty() && suspect.threads.front()->facts.deadlocked;
}

class BlockedText {
 public:
  BlockedText(const BlockedThreads& threads, const ReportTools& tools, const ReportConfig& config,
              std::optional<size_t> limit)
      : threads_(threads),
        output_(tools.output),
        limit_(limit),
        wording_(threads, tools.frames, config),
        entries_(wording_, tools.frames, is_whole()),
        suspects_(suspects_among(threads, tools.frames)) {}

  void write() {
    write_entries();
    if (threads_.waiting.empty()) write("no thread is blocked\n");
    write(entries_.of_state("running", threads_.running));
    write(missing_stack_lines(threads_));
    write(entries_.of_state("stopped", threads_.stopped));
    write(entries_.of_state("not in a traced call", threads_.others));
    for (const auto* waits :
         {&threads_.waiting, &threads_.running, &threads_.stopped, &threads_.others}) {
      for (const ThreadWait& wait : *waits) write(entries_.of_operations(wait));
    }
    write(idle_lines(threads_));
    if (threads_.unlisted_fibers != 0) {
      const std::string kind = threads_.fibers.empty() ? "fiber" : threads_.fibers.front().kind;
      write(fmt::format("not read: {}\n", count_text(threads_.unlisted_fibers, "more " + kind)));
    }
    if (suspects_.empty() && !threads_.waiting.empty()) {
      write(is_whole() ? "no suspects\n" : "no suspects; --limit all shows every stack\n");
    }
    write(master_lines(threads_, suspects_, is_whole() ? SIZE_MAX : most_masters));
    if (!says_it_all()) write_suspects();
    write(deadlock_lines(threads_));
  }

 private:
  bool is_whole() const { return limit_ == SIZE_MAX; }

  void write(const std::string& text) {
    lines_ += std::ranges::count(text, '\n');
    output_.write(text);
  }

  // Only --limit can leave out a thread that is deadlocked.
  std::span<const Suspect> first_suspects(size_t usual) const {
    const auto deadlocked = static_cast<size_t>(std::ranges::count_if(suspects_, is_deadlocked));
    const size_t most = limit_.value_or(std::max(usual, deadlocked));
    return std::span(suspects_).first(std::min(most, suspects_.size()));
  }

  void write_entries() {
    std::set<const ThreadWait*> chosen_threads;
    std::set<const FiberGroup*> chosen_fibers;
    for (const Suspect& suspect : first_suspects(usual_detailed_suspects)) {
      chosen_fibers.insert(suspect.fibers);
      const std::vector<BlockedEntries::Group> groups = entries_.groups_of(suspect.threads);
      for (const auto& group :
           std::span(groups).first(std::min(groups.size(), most_entries_of_suspect))) {
        chosen_threads.insert(group.begin(), group.end());
      }
    }
    BlockedEntries::Group shown;
    for (const ThreadWait& wait : threads_.waiting) {
      if (is_whole() || chosen_threads.contains(&wait)) shown.push_back(&wait);
    }
    shows_every_thread_ = shown.size() == threads_.waiting.size();
    for (const ThreadWait& wait : threads_.running) {
      const bool has_stack = wait.sample != nullptr && !wait.sample->stack.empty();
      if (has_stack && (is_whole() || chosen_threads.contains(&wait))) shown.push_back(&wait);
    }
    for (const BlockedEntries::Group& group : entries_.groups_of(shown))
      write(entries_.of_threads(group));
    for (const FiberGroup& group : threads_.fibers) {
      if (is_whole() || chosen_fibers.contains(&group)) write(entries_.of_fibers(group));
    }
  }

  // Whether all is on one screen, and the suspects' lines would single out no thread and no frame.
  bool says_it_all() const {
    const auto adds_nothing = [](const Suspect& suspect) {
      return is_deadlocked(suspect) || (!suspect.fibers && !suspect.threads.front()->reading.place);
    };
    return shows_every_thread_ && lines_ < screen_lines &&
           std::ranges::all_of(suspects_, adds_nothing);
  }

  void write_suspects() {
    const std::span<const Suspect> listed = first_suspects(usual_listed_suspects);
    if (const size_t unlisted = suspects_.size() - listed.size()) {
      write(fmt::format("left out: {}; --limit all shows every stack\n",
                        count_text(unlisted, "less likely suspect")));
    }
    for (const Suspect& suspect : listed) write(suspect_line(suspect, wording_));
  }

  const BlockedThreads& threads_;
  Output& output_;
  std::optional<size_t> limit_;
  WaitWording wording_;
  BlockedEntries entries_;
  std::vector<Suspect> suspects_;
  ptrdiff_t lines_ = 0;
  bool shows_every_thread_ = false;
};

}  // namespace

void write_blocked_text(const BlockedThreads& threads, const ReportTools& tools,
                        const ReportConfig& config, std::optional<size_t> limit) {
  BlockedText(threads, tools, config, limit).write();
}

}  // namespace pfx
