#include "pfx/failures/process_failures.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>

#include "pfx/base/words.hpp"

namespace pfx {
namespace {

constexpr size_t most_recent_failures = 32;
constexpr uint64_t longest_fallback = 4;  // in progress, from one address of a host to the next

// How far a process may get after a failure that then ends it: it loads its messages, or cleans up.
std::optional<uint64_t> longest_way_out(const Failure& failure) {
  if (failure.weight == Weight::serious) return 32;
  if (failure.weight == Weight::missing) return 4;
  const bool may_be_final = failure.kind != Attempt::Kind::other || failure.error == EAGAIN;
  return failure.weight == Weight::probe && may_be_final ? std::optional(0) : std::nullopt;
}

bool is_part_of_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

bool has_word(std::string_view line, std::string_view word) {
  if (word.empty()) return false;
  for (size_t at = line.find(word); at != std::string_view::npos; at = line.find(word, at + 1)) {
    std::string_view after = line.substr(at + word.size());
    if (after.starts_with('.')) after.remove_prefix(1);
    const bool starts_word = at == 0 || (!is_part_of_name(line[at - 1]) && line[at - 1] != '.');
    if (starts_word && (after.empty() || (!is_part_of_name(after[0]) && after[0] != '/')))
      return true;
  }
  return false;
}

bool names_subject(std::string_view line, const Failure& failure) {
  if (failure.weight == Weight::incidental)
    return failure.subject.starts_with('/') && has_word(line, failure.subject);
  const bool has_name = failure.kind <= Attempt::Kind::bind || failure.subject.starts_with('/');
  const std::string_view name = file_name(failure.subject);
  // A linker calls libz.so "-lz".
  if (name.starts_with("lib") && name.ends_with(".so") &&
      has_word(line, "-l" + std::string(without_suffix(name.substr(3), ".so")))) {
    return true;
  }
  return has_name && has_word(line, name);
}

// Go words the C library's messages in lower case.
bool names_error(std::string_view line, const Failure& failure) {
  const std::string_view message = errno_message(failure.error);
  return !message.empty() && line.find(message.substr(1)) != std::string_view::npos;
}

// A client tries a host's IPv6 and IPv4 addresses in turn.
bool is_other_address_of_host(const Failure& failure, const Attempt& success) {
  const auto port = [](std::string_view address) { return address.substr(address.rfind(':') + 1); };
  return failure.kind == Attempt::Kind::connect && success.kind == Attempt::Kind::connect &&
         !success.is_datagram &&
         failure.subject.starts_with('[') != success.subject.starts_with('[') &&
         port(failure.subject) == port(success.subject);
}

}  // namespace

void ProcessFailures::add(Failure failure, const Call& call) {
  failure.progress = progress_;
  if (!Searches::can_be_part(failure)) return keep(std::move(failure));
  Searches& searches = searches_[call.thread->key];
  if (searches.asks_for_last_folder(failure)) {
    ++left_out_.expected;
    return;
  }
  searches.add(std::move(failure), call.exit_ns, ended_);
  keep_ended();
}

void ProcessFailures::keep_ended() {
  for (Failure& failure : ended_) keep(std::move(failure));
  ended_.clear();
}

void ProcessFailures::keep(Failure failure) {
  const auto same = std::ranges::find_if(recent_, [&](const Failure& known) {
    return known.subject == failure.subject && known.key() == failure.key();
  });
  if (same != recent_.end()) return same->merge(std::move(failure));
  recent_.push_back(std::move(failure));
  if (recent_.size() <= most_recent_failures) return;
  // Probes go first, so that those on a program's way out do not push out its reason.
  const auto lightest = std::min_element(
      recent_.begin(), recent_.end() - most_recent_failures / 2, [](const auto& a, const auto& b) {
        return std::pair(!a.is_optional(), a.serial) < std::pair(!b.is_optional(), b.serial);
      });
  table_.add(std::move(*lightest));
  recent_.erase(lightest);
}

void ProcessFailures::take_success(const Attempt& success, const Call& call) {
  ++progress_;
  const auto own = searches_.find(call.thread->key);
  if (own != searches_.end() && success.is_on_path()) {
    left_out_.made_up_for += own->second.take_success(success, call.exit_ns, ended_);
    keep_ended();
  }
  std::erase_if(recent_, [&](const Failure& failure) {
    const bool is_fresh = progress_ - failure.progress <= longest_fallback;
    const bool is_undone =
        failure.is_undone_by(success) || (is_fresh && is_other_address_of_host(failure, success));
    left_out_.made_up_for += is_undone ? failure.count : 0;
    return is_undone;
  });
  left_out_.made_up_for += table_.undo(success, call.thread->process->key);
}

// A line is about one failure: the one that it fits best, and of those the latest.
void ProcessFailures::take_complaint(ThreadKey thread, std::string_view line) {
  end_thread(thread);
  Failure* best = nullptr;
  std::tuple<bool, bool, Weight, uint64_t> best_fit;
  for (Failure& failure : recent_) {
    const bool is_named = names_subject(line, failure);
    const bool has_error = names_error(line, failure);
    // Too many files are missing for that error alone to point at one.
    const bool is_vague = failure.weight == Weight::incidental || failure.error == ENOENT;
    if (!is_named && (!has_error || is_vague)) continue;
    const std::tuple fit(is_named, has_error, failure.weight, failure.serial);
    if (best != nullptr && fit < best_fit) continue;
    best = &failure;
    best_fit = fit;
  }
  if (best != nullptr) best->is_complained_of = true;
}

void ProcessFailures::set_cause(const Failure::Key& key, std::string cause) {
  const auto found = std::ranges::find(recent_, key, &Failure::key);
  Failure* const failure = found != recent_.end() ? &*found : table_.find(key);
  if (failure != nullptr) failure->cause = std::move(cause);
}

void ProcessFailures::end_thread(ThreadKey thread) {
  auto own = searches_.extract(thread);
  if (!own) return;
  own.mapped().end_all(ended_);
  keep_ended();
}

bool ProcessFailures::can_have_ended_process(const Failure& failure) const {
  return failure.is_complained_of || progress_ - failure.progress <= longest_way_out(failure);
}

Failure* ProcessFailures::last_failure() {
  Failure* last = nullptr;
  const auto order = [this](const Failure& failure) {
    return std::tuple(failure.is_complained_of, can_have_ended_process(failure),
                      !failure.is_optional(), failure.serial);
  };
  for (Failure& failure : recent_) {
    if (failure.weight != Weight::serious && !can_have_ended_process(failure)) continue;
    if (last == nullptr || order(failure) > order(*last)) last = &failure;
  }
  return last;
}

void ProcessFailures::end_searches() {
  while (!searches_.empty()) end_thread(searches_.begin()->first);
}

std::optional<Failure> ProcessFailures::blame_last(bool is_child) {
  end_searches();
  Failure* const last = last_failure();
  if (last == nullptr) return std::nullopt;
  last->is_last = can_have_ended_process(*last) && !(is_child && last->is_optional());
  return *last;
}

void ProcessFailures::end_program() {
  end_searches();
  for (Failure& failure : recent_) table_.add(std::move(failure));
  recent_.clear();
}

}  // namespace pfx
