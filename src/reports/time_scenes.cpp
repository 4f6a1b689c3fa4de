#include "pfx/reports/time_scenes.hpp"

#include <netinet/tcp.h>

#include "described/trait.hpp"
#include "pfx/base/units.hpp"

namespace pfx {
namespace {

constexpr size_t most_scenes = 50'000;
constexpr size_t most_scene_bytes = 32 * mebibyte;
constexpr size_t frame_id_bytes = sizeof(uint32_t);

// A majority vote, which takes no memory for the places that lose.
void vote_for_place(Scene& scene, std::string_view stack) {
  if (scene.lead == 0) scene.stack = stack;
  scene.stack == stack ? ++scene.lead : --scene.lead;
}

bool is_socket_that(const FileUse* file, pfx_socket_flags flag) {
  return file && file->socket && file->socket->is(flag);
}

std::string_view subject_text(const FileUse& file) {
  return !file.peer.empty() ? file.peer : !file.label.empty() ? file.label : file.identity;
}

}  // namespace

std::string function_key(const Frame& frame) {
  const CodeFrame& code = frame.functions.back();
  return std::string(code.function)
      .append(1, '\0')
      .append(code.language.empty() ? code.module : code.file);
}

Scenes::Scenes(const FrameTable& frames) : frames_(frames) {
  for (int activity = 0; activity < PFX_ACTIVITIES; activity++)
    add(activity == PFX_IN_CALL ? "(unsampled calls)" : "");
  scenes_[PFX_IN_CALL].wait = WaitKind::unknown;
}

Scene& Scenes::add(std::string name) {
  return scenes_.emplace_back(
      Scene{.index = static_cast<uint32_t>(scenes_.size()), .name = std::move(name)});
}

// A call that is about several, such as sendfile, counts for the peer among them, or the first.
const FileUse* Scenes::subject_of(const Span& span) {
  if (span.time.activity == PFX_IN_CODE) return nullptr;
  const FileUse* chosen = nullptr;
  for (const FileUse& file : files_.files_of(span.call)) {
    if (file.identity == unknown_file) continue;
    if (!chosen || (chosen->peer.empty() && !file.peer.empty())) chosen = &file;
  }
  return chosen;
}

void Scenes::make_key(const Span& span, std::string_view name, const FileUse* file,
                      std::string_view stack) {
  const Thread& thread = *span.call.thread;
  key_.assign(name).push_back('\0');
  if (file) key_ += subject_text(*file);
  key_ += {'\0', static_cast<char>(span.time.activity), thread.tid == thread.pid ? 'm' : 't'};
  if (span.time.activity == PFX_IN_CODE && stack.size() >= frame_id_bytes) {
    frames_.for_each_frame(stack.substr(0, frame_id_bytes),
                           [&](uint32_t, const Frame& frame) { key_ += function_key(frame); });
    stack.remove_prefix(frame_id_bytes);
  }
  key_.append(1, '\0').append(stack);
}

const Scene& Scenes::of(const Span& span) {
  const Call& call = span.call;
  NameBuffer buffer;
  const std::string_view name = span.time.activity == PFX_IN_CALL
                                    ? syscall_name(call.abi, call.number, call.subcall, buffer)
                                    : "";
  const FileUse* file = subject_of(span);
  std::string_view stack = frames_.folded(FrameTable::stack_of(call), folded_);
  make_key(span, name, file, stack);
  if (!by_key_.contains(key_) && (scenes_.size() >= most_scenes || bytes_ >= most_scene_bytes)) {
    overflowed_ = true;
    if (!call.syscall()) return unseen(static_cast<pfx_activity>(span.time.activity));
    make_key(span, name, file = nullptr, stack = {});
  }
  const auto [known, is_new] = by_key_.try_emplace(key_);
  if (is_new) {
    Scene& scene = *(known->second = &add(std::string(name)));
    bytes_ += 2 * key_.size();
    if (file) scene.subject = subject_text(*file);
    if (file && file->socket && !file->peer.empty()) scene.protocol = file->socket->protocol();
    if (span.time.activity == PFX_IN_CALL) scene.wait = wait_kind_of(meanings_.read(call));
    if (span.time.activity == PFX_IN_CALL && !stack.empty()) read_wait_of(scene, span, file);
  }
  vote_for_place(*known->second, stack);
  return *known->second;
}

// Unlike a thread that is still blocked, a wait that has ended also tells what it was for.
void Scenes::read_wait_of(Scene& scene, const Span& span, const FileUse* file) {
  const Thread& thread = *span.call.thread;
  const bool is_dialed =
      is_socket_that(file, PFX_SOCKET_DIALED) ||
      (file && file->socket && file->socket->is_udp() && file->socket->has_peer());
  const bool is_listener = file && file->socket && file->socket->ends().state == TCP_LISTEN;
  const bool is_event = file && file->identity.starts_with("anon_inode:");
  WaitReading& reading = scene.reading =
      read_wait({.frames = frames_.frames_of(FrameTable::stack_of(span.call)),
                 .kind = scene.wait,
                 .is_main_thread = thread.tid == thread.pid,
                 .watches_listener = is_listener,
                 .watches_one_connection = is_dialed,
                 .watches_only_events = is_event,
                 .title = thread.process->command_line});
  const bool awaits_input =
      scene.wait == WaitKind::read || scene.wait == WaitKind::poll || scene.wait == WaitKind::epoll;
  if (is_dialed && scene.wait != WaitKind::accept) {
    reading.idleness = Idleness::none;
  } else if (reading.idleness == Idleness::none && reading.concern != Concern::high) {
    if (awaits_input && is_socket_that(file, PFX_SOCKET_ACCEPTED))
      reading.idleness = Idleness::keep_alive;
  }
  if (span.call.syscall() && span.call.syscall()->has(Role::awaited_pid, Role::awaited_id_type))
    scene.wait = WaitKind::end;
  if (is_event) scene.subject.clear();  // an epoll set or an eventfd names nothing
}

}  // namespace pfx
