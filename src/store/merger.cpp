#include "pfx/store/merger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <filesystem>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/records/captured.hpp"
#include "pfx/records/code.h"
#include "pfx/records/fibers.h"
#include "pfx/records/layout.hpp"
#include "pfx/records/nodes.h"
#include "pfx/records/waits.h"
#include "pfx/store/origins.hpp"

namespace pfx::store {
namespace {

constexpr std::string_view interrupted_text = "the replay was interrupted before its input ended";

// Replaces the field at `offset` with change(field), if the record is long enough to have it.
template <typename T, typename Change>
void rewrite(std::span<std::byte> record, size_t offset, Change&& change) {
  if (offset + sizeof(T) > record.size()) return;
  const T value = change(load<T>(record.subspan(offset)));
  std::memcpy(&record[offset], &value, sizeof value);
}

template <typename ChangeFrame>
void rewrite_frames(std::span<std::byte> ids, const ChangeFrame& frame) {
  for (size_t at = 0; at < ids.size(); at += sizeof(uint32_t)) rewrite<uint32_t>(ids, at, frame);
}

template <typename ChangeFrame>
void rewrite_fibers(std::span<std::byte> record, const ChangeFrame& frame) {
  if (record.size() < sizeof(pfx_fibers)) return;
  rewrite<uint32_t>(record, offsetof(pfx_fibers, created_by), frame);
  const size_t stack_bytes = load<pfx_fibers>(record).frames * sizeof(uint32_t);
  const auto tail = record.subspan(sizeof(pfx_fibers));
  rewrite_frames(tail.first(std::min(tail.size(), stack_bytes)), frame);
}

template <typename ChangeTime, typename ChangeFrame>
void rewrite_items(std::span<std::byte> record, size_t offset, const ChangeTime& time,
                   const ChangeFrame& frame) {
  if (record.size() <= offset) return;
  Captured(record.subspan(offset)).for_each([&](const pfx_item& item, Bytes bytes) {
    const auto body = record.subspan(bytes.data() - record.data(), bytes.size());
    if (item.kind == PFX_ITEM_FRAMES) {
      rewrite_frames(body, frame);
    } else if (item.kind == PFX_ITEM_OFF_CPU) {
      rewrite<uint64_t>(body, offsetof(pfx_off_cpu, wakeup) + offsetof(pfx_wakeup, time_ns), time);
      rewrite<uint64_t>(body, offsetof(pfx_off_cpu, resumed_ns), time);
    }
    return true;
  });
}

std::optional<Bytes> first_of(Bytes records, pfx_record_type type) {
  std::optional<Bytes> found;
  for_each_record(records, [&](const pfx_header& header, Bytes record) {
    if (!found && header.type == type) found = record;
  });
  return found;
}

Error too_many_nodes() {
  return Error{fmt::format("too many recordings: the limit is {} nodes; merge fewer", max_nodes)};
}

}  // namespace

Merger::Merger(const std::vector<std::string>& paths, const Wakeup& interruption)
    : interruption_(interruption) {
  if (paths.size() > max_nodes) throw too_many_nodes();
  if (paths.size() > 1) allow_most_open_files();
  for (const std::string& path : paths) {
    UniqueFd file = open_recording(path);
    try {
      open(path, std::move(file));
    } catch (const Error& error) {
      if (nodes_.size() == max_nodes) throw;
      refusals_.emplace_back(error.what());
      note_gap(path, "could not be read");
    }
  }
  if (sources_.empty()) report_faults();
  if (paths.size() == 1 && !sources_[0].properties.contains(node_key(0))) node_names_.clear();
  for (size_t index = 0; index < sources_.size(); index++) align_clock(index);
}

Merger::Merger(LineFeed list, std::chrono::nanoseconds patience, Check check,
               const Wakeup& interruption)
    : interruption_(interruption),
      list_(std::move(list)),
      patience_(patience),
      check_(std::move(check)) {
  allow_most_open_files();
  admit_listed();
  if (sources_.empty()) throw Error("the list of --replay-from ended without a recording to show");
}

void Merger::open(const std::string& path, UniqueFd file) {
  auto reader = std::make_unique<FileReader>(std::move(file), path, patience_, &interruption_);
  const Properties& properties = reader->properties();
  if (check_) check_(path, properties);
  Source source{.path = path, .properties = properties, .size = reader->size()};
  for (size_t index = 0; properties.contains(node_key(index)); index++) {
    add_node(source, properties.at(node_key(index)));
    origins_.back() = stored_origin(properties, index);
  }
  if (source.nodes.empty()) {
    const auto named = properties.find("node");
    add_node(source, named != properties.end() ? named->second
                                               : std::filesystem::path(path).stem().string());
  }
  source.node = source.nodes.front();
  source.reader = std::move(reader);
  sources_.push_back(std::move(source));
}

void Merger::add_node(Source& source, std::string_view name) {
  if (nodes_.size() == max_nodes) throw too_many_nodes();
  source.nodes.push_back(static_cast<uint32_t>(nodes_.size()));
  nodes_.emplace_back();
  origins_.emplace_back();
  node_names_.emplace_back(name.substr(0, longest_node_name));
}

void Merger::align_clock(size_t index) {
  Source& source = sources_[index];
  if (!refill(source)) return;
  auto start = load<pfx_start>(first_of(source.unread, PFX_RECORD_START).value_or(Bytes{}));
  if (!node_names_.empty()) source.shift_ns = std::exchange(start.realtime_offset_ns, 0);
  note_origin(source, start);
  source.forgiven_ns = source.reached_ns = start.header.time_ns += source.shift_ns;
  turns_.emplace(source.reached_ns, index);
  if (has_advanced_) return;
  const std::optional<Bytes> tick = first_of(source.unread, PFX_RECORD_TICK);
  const uint64_t calls_ns =
      tick ? load<pfx_header>(*tick).time_ns + source.shift_ns : source.reached_ns;
  if (turns_.size() == 1 || start.header.time_ns < start_.header.time_ns) start_ = start;
  if (turns_.size() == 1 || calls_ns < first_calls_ns_) first_calls_ns_ = calls_ns;
}

void Merger::note_origin(Source& source, const pfx_start& start) {
  if (sources_.size() > 1 || list_)
    source.first_block_hash = std::hash<std::string_view>{}(as_text(source.unread));
  const bool is_repeat = std::ranges::any_of(sources_, [&](const Source& other) {
    return &other != &source && other.first_block_hash == source.first_block_hash &&
           other.size == source.size && other.properties == source.properties;
  });
  if (is_repeat) {
    for (const uint32_t node : source.nodes) origins_[node] = {};
    if (!std::exchange(has_repeats_, true)) {
      notify(fmt::format("{} is given more than once, and counts as another node each time",
                         in_quotes(source.path)));
    }
  } else if (!source.properties.contains(node_key(0))) {
    origins_[source.node] = {recorded_boot_id(source.properties), start.pid_namespace,
                             source.shift_ns};
  }
}

// What has arrived by an interruption is still read. A file or a flood could go on for long.
bool Merger::is_out_of_time() {
  const auto now = std::chrono::steady_clock::now();
  if (!deadline_ && interruption_.wait(0)) deadline_ = now + std::chrono::seconds(1);
  return deadline_ && now > *deadline_;
}

// Waits for the list only while there is nothing to read.
std::optional<std::string> Merger::next_listed() {
  while (!list_->ended() && !interruption_.wait(0)) {
    if (std::optional<std::string> path = list_->next(0); path || !turns_.empty()) return path;
    std::array watched{list_->watch(), interruption_.watch()};
    if (!list_->ended()) poll(watched.data(), watched.size(), -1);
  }
  return std::nullopt;
}

// Takes in what the list has named by now.
void Merger::admit_listed() {
  list_is_due_ = false;
  while (const std::optional<std::string> path = next_listed()) {
    if (path->empty()) continue;
    try {
      open(*path, open_recording(*path));
      align_clock(sources_.size() - 1);
    } catch (const Error& error) {
      notify(error.what());
      note_gap(*path, "could not be read");
      left_behind_++;
    }
  }
}

void Merger::note_gap(const std::string& name, std::string_view fault) {
  if (gaps_.size() < max_nodes) gaps_.push_back(fmt::format("{} {}", in_quotes(name), fault));
}

bool Merger::refill(Source& source) {
  if (!source.unread.empty() || !source.reader) return !source.unread.empty();
  list_is_due_ = true;
  bool is_interrupted = false;
  try {
    // Waiting for a live recording is no fault of its own, as long as it keeps pace.
    const uint64_t progress_ns =
        source.reached_ns - std::exchange(source.forgiven_ns, source.reached_ns);
    source.reader->forgive(std::chrono::nanoseconds(std::min<uint64_t>(progress_ns, INT64_MAX)));
    is_interrupted = is_out_of_time();
    if (!is_interrupted) source.unread = source.reader->next_records();
  } catch (const Interrupted&) {
    is_interrupted = true;
  } catch (const FellBehind&) {
    source.damage = "it has fallen behind; trace less with -e, or raise --patience";
  } catch (const Error& error) {
    source.damage = error.what();
  }
  source.offset = source.reader->offset();
  if (!source.unread.empty()) return true;
  source.was_cut = source.reader->cut();
  source.reader.reset();
  if (is_interrupted && !std::exchange(was_interrupted_, true))
    gaps_.emplace_back(interrupted_text);
  if (!source.was_cut && !source.damage) return false;
  if (!list_) {
    note_gap(source.path, source.was_cut ? "was cut short" : "is damaged");
  } else {
    note_gap(node_names_[source.node], "dropped out");
    notify(fmt::format("going on without {}: {}", printable(node_names_[source.node]),
                       source.damage.value_or("its recording broke off")));
    left_behind_++;
  }
  return false;
}

bool Merger::advance(const SinkOfNode& sink_of) {
  has_advanced_ = true;
  // A recording that is named while this one is awaited may hold earlier calls, so it joins first.
  if (list_ && !turns_.empty()) refill(sources_[turns_.top().second]);
  if (list_ && (list_is_due_ || turns_.empty())) admit_listed();
  if (turns_.empty()) return false;
  const size_t index = turns_.top().second;
  Source& source = sources_[index];
  if (node_names_.empty()) {
    if (!refill(source)) return false;
    sink_of(0).on_records(std::exchange(source.unread, {}));
    return true;
  }
  turns_.pop();
  if (refill(source)) {
    copy_until(source, turns_.empty() ? UINT64_MAX : turns_.top().first, sink_of);
    flush(sink_of(source.node));
    turns_.emplace(source.reached_ns, index);
  } else {
    end(source, sink_of);
  }
  return true;
}

// A recording that was cut ends here, and the calls that it left blocked wait no longer.
void Merger::end(Source& source, const SinkOfNode& sink_of) {
  for (const uint32_t node : source.nodes) {
    if (!nodes_[node].is_open) continue;
    const uint64_t time_ns = source.reached_ns - nodes_[node].step_ns;
    append_record(run_, PFX_RECORD_END, pfx_end{.header = {.time_ns = time_ns}});
    flush(sink_of(node));
  }
}

void Merger::copy_until(Source& source, uint64_t limit_ns, const SinkOfNode& sink_of) {
  // The reader has checked every length.
  while (!source.unread.empty()) {
    const auto header = load<pfx_header>(source.unread);
    if (header.type != PFX_RECORD_NODE && header.time_ns != 0) {
      const uint64_t wall_ns = header.time_ns + source.shift_ns + nodes_[source.node].step_ns;
      source.reached_ns = std::max(source.reached_ns, wall_ns);
    }
    if (source.reached_ns > limit_ns) return;
    const Bytes record = source.unread.first(header.length);
    source.unread = source.unread.subspan(header.length);
    if (header.type == PFX_RECORD_NODE) {
      flush(sink_of(source.node));
      change_node(source, record);
    } else {
      translate(source, header, record);
    }
  }
}

void Merger::change_node(Source& source, Bytes record) {
  const uint32_t index = load<pfx_node>(record).index;
  if (index == source.nodes.size()) {
    add_node(source, until_nul(bytes_after(record, sizeof(pfx_node))));
  }
  source.node = source.nodes[index % source.nodes.size()];
}

// A clock that is set moves the node's place in the order, and the times of day that are shown.
// The records' own times stay steady, since durations are made of them.
void Merger::translate_clock(Source& source, std::span<std::byte> record) {
  Node& node = nodes_[source.node];
  rewrite<uint64_t>(record, offsetof(pfx_clock, since_ns),
                    [&](uint64_t ns) { return ns + source.shift_ns; });
  rewrite<uint64_t>(record, offsetof(pfx_clock, realtime_offset_ns),
                    [&](uint64_t ns) { return node.step_ns = ns - source.shift_ns; });
  rewrite<uint32_t>(record, offsetof(pfx_clock, utc_offset_s), [&](uint32_t seconds) {
    return seconds - node.utc_offset_s + start_.utc_offset_s;
  });
}

void Merger::translate(Source& source, const pfx_header& header, Bytes record) {
  const size_t start = run_.size();
  run_.insert(run_.end(), record.begin(), record.end());
  const std::span<std::byte> copy = std::span(run_).subspan(start);
  const auto time = [&](uint64_t ns) { return ns == 0 ? 0 : ns + source.shift_ns; };
  const auto cgroup = [&](uint64_t id) {
    return id % (uint64_t{1} << PFX_NODE_SHIFT) | uint64_t{source.node} << PFX_NODE_SHIFT;
  };
  const auto frame = [&](uint32_t id) {
    return id < source.frames.size() ? source.frames[id] : PFX_NO_FRAME;
  };
  rewrite<uint64_t>(copy, offsetof(pfx_header, time_ns), time);
  if (scope_of(header) == RecordScope::call || header.type == PFX_RECORD_SPAN) {
    rewrite<uint64_t>(copy, offsetof(pfx_call, entry_ns), time);
    return rewrite_items(copy, sizeof(pfx_call), time, frame);
  }
  switch (header.type) {
    case PFX_RECORD_SIGNAL:
      return rewrite_items(copy, sizeof(pfx_signal), time, frame);
    case PFX_RECORD_THREAD:
    case PFX_RECORD_EXEC:
      rewrite<uint64_t>(copy, offsetof(pfx_thread, start_ns), time);
      return rewrite<uint64_t>(copy, offsetof(pfx_thread, cgroup_id), cgroup);
    case PFX_RECORD_CONTAINER:
      return rewrite<uint64_t>(copy, offsetof(pfx_name, key), cgroup);
    case PFX_RECORD_START:
      nodes_[source.node] = {.is_open = true, .utc_offset_s = load<pfx_start>(record).utc_offset_s};
      rewrite<int32_t>(copy, offsetof(pfx_start, utc_offset_s),
                       [&](int32_t) { return start_.utc_offset_s; });
      return rewrite<int64_t>(copy, offsetof(pfx_start, realtime_offset_ns),
                              [](int64_t) { return 0; });
    case PFX_RECORD_CLOCK:
      return translate_clock(source, copy);
    case PFX_RECORD_END:
      nodes_[source.node].is_open = false;
      return;
    case PFX_RECORD_FRAME:
      if (!is_new_frame(source, copy)) run_.resize(start);
      return;
    case PFX_RECORD_LISTING:
      return rewrite<uint32_t>(copy, offsetof(pfx_listing, frame), frame);
    case PFX_RECORD_FIBERS:
      return rewrite_fibers(copy, frame);
    default:
      return;
  }
}

// Gives a FRAME record its merged id. Returns false if an equal frame has been defined before.
bool Merger::is_new_frame(Source& source, std::span<std::byte> record) {
  auto frame = load<pfx_frame>(record);
  if (record.size() < sizeof frame || frame.id != source.frames.size()) return false;
  frame.id = 0;
  frame.header = {.flags = frame.header.flags};
  std::string definition(as_text(bytes_of(frame)));
  definition += as_text(record.subspan(sizeof frame));
  const auto [known, is_new] =
      frame_ids_.try_emplace(std::move(definition), static_cast<uint32_t>(frame_ids_.size()));
  source.frames.push_back(known->second);
  rewrite<uint32_t>(record, offsetof(pfx_frame, id),
                    [&](uint32_t) { return source.frames.back(); });
  return is_new;
}

void Merger::flush(RecordSink& sink) {
  if (!run_.empty()) sink.on_records(run_);
  run_.clear();
}

uint64_t Merger::offset() const {
  uint64_t sum = 0;
  for (const Source& source : sources_) sum += source.offset;
  return sum;
}

std::optional<uint64_t> Merger::size() const {
  uint64_t sum = 0;
  for (const Source& source : sources_) {
    if (!source.size || list_) return std::nullopt;
    sum += *source.size;
  }
  return sum;
}

void Merger::report_faults() const {
  if (was_interrupted_) notify(interrupted_text);
  if (left_behind_ != 0) {
    throw Error(fmt::format("the trace is incomplete: {} of its nodes dropped out", left_behind_));
  }
  std::vector<std::string> damages = refusals_;
  for (const Source& source : sources_) {
    if (source.was_cut) {
      notify(
          fmt::format("'{}' was cut short, as by kill -9 or a full disk; replayed up to its last "
                      "whole block, which ends at byte {}",
                      printable(source.path), source.offset));
    }
    if (source.damage) damages.push_back(*source.damage);
  }
  if (damages.empty()) return;
  std::for_each(damages.begin(), damages.end() - 1, notify);
  throw Error(damages.back());
}

void NodeMarker::introduce(uint32_t node, const std::string& name) {
  std::vector<std::byte> record;
  append_record(record, PFX_RECORD_NODE, pfx_node{.index = node}, std::as_bytes(std::span(name)));
  file_.on_records(record);
  node_ = node;
}

void NodeMarker::write(uint32_t node, Bytes records) {
  if (records.empty()) return;
  if (std::exchange(node_, node) != node) {
    // It takes the time of what follows, which keeps the file's column of differences small.
    const pfx_header header{.length = sizeof(pfx_node),
                            .type = PFX_RECORD_NODE,
                            .time_ns = load<pfx_header>(records).time_ns};
    const pfx_node mark{.header = header, .index = node};
    file_.on_records(bytes_of(mark));
  }
  file_.on_records(records);
}

}  // namespace pfx::store
