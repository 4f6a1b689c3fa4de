#include "pfx/reports/hot_code.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "pfx/base/error.hpp"
#include "pfx/base/words.hpp"
#include "pfx/reports/time_scenes.hpp"

namespace pfx {
namespace {

constexpr uint64_t least_hot_percent = 15;
constexpr size_t most_shown_frames = 3;
constexpr size_t longest_frame_name = 72;

// One function, as reached by one chain of callers.
struct CallNode {
  CallNode* caller = nullptr;
  const Frame* frame = nullptr;  // the place in it of the largest scene
  uint64_t ns = 0;               // that no deeper place has been given
  int64_t lead_ns = 0;           // of that place over all the others in it
  std::map<std::string, CallNode*> callees;
};

// Python's importer lies between every two modules.
bool says_nothing(const Frame& frame) {
  return frame.is_cut() || frame.functions.back().file.starts_with("<frozen importlib");
}

std::string frame_name(const CallNode& node) {
  CodeFrame code = node.frame->functions.back();
  if (node.lead_ns <= 0) code.line = 0;
  std::string name = brief_name(code);
  // Only its folder tells one package's first file from another's.
  if (const size_t at = name.find("(__init__.py"); at != name.npos && code.file.ends_with(".py")) {
    const std::string_view folder = without_suffix(code.file, "/__init__.py");
    name.insert(at + 1, std::string(file_name(folder)) + '/');
  }
  if (name.size() > longest_frame_name) name.replace(longest_frame_name - 3, name.npos, "...");
  return printable(name);
}

// The frames of the program's own code, innermost first; without any, the best that there is.
std::vector<const Frame*> own_frames(std::vector<const Frame*> frames) {
  WaitingStack rest{std::move(frames)};
  std::vector<const Frame*> own;
  for (Origin most_foreign = Origin::runtime; own.size() < most_shown_frames;) {
    const WaitReading reading = read_wait(rest);
    if (!reading.place || reading.origin > most_foreign) break;
    if (own.empty() || function_key(*own.back()) != function_key(*reading.place))
      own.push_back(reading.place);
    if (reading.origin == Origin::runtime) break;
    most_foreign = reading.origin;
    rest.frames.erase(rest.frames.begin(), std::ranges::find(rest.frames, reading.place) + 1);
  }
  return own;
}

// Before the program's own frames comes the library function that they called. A syscall's wrapper
// would only repeat its name.
std::string chain_text(const CallNode& node, bool shows_innermost) {
  std::vector<const Frame*> frames;
  std::map<const Frame*, const CallNode*> nodes;
  for (const CallNode* each = &node; each->frame; each = each->caller)
    nodes.emplace(frames.emplace_back(each->frame), each);
  std::vector<const Frame*> shown = own_frames(frames);
  if (shown.empty()) return frame_name(node);
  const auto place = std::ranges::find(frames, shown.front());
  if (place != frames.begin()) {
    const Frame* const called = place[-1];
    const bool is_wrapper = called == node.frame && !called->is_known_in_language();
    const bool leaf_is_named = !function_of(*node.frame).empty();
    if (!function_of(*called).empty() && !(shows_innermost ? leaf_is_named : is_wrapper))
      shown.insert(shown.begin(), called);
    if (shows_innermost) shown.insert(shown.begin(), node.frame);
  }
  shown.resize(std::min(shown.size(), most_shown_frames));
  std::string text;
  for (const Frame* frame : shown) text += (text.empty() ? "" : " < ") + frame_name(*nodes[frame]);
  return text;
}

}  // namespace

std::vector<HotCode> hot_code(std::span<const SceneTime> scenes, const FrameTable& frames,
                              bool shows_innermost) {
  std::vector<SceneTime> largest(scenes.begin(), scenes.end());
  std::ranges::stable_sort(largest, std::greater{}, &SceneTime::ns);
  std::deque<CallNode> nodes(1);
  uint64_t total_ns = 0;
  for (const auto& [scene, ns] : largest) {
    const std::vector<const Frame*> stack = frames.frames_of(scene->stack);
    CallNode* node = &nodes.front();
    for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
      if (says_nothing(**frame)) continue;
      CallNode*& callee = node->callees[function_key(**frame)];
      node = callee = callee ? callee : &nodes.emplace_back(CallNode{node, *frame});
      node->lead_ns += static_cast<int64_t>(node->frame == *frame ? ns : -ns);
    }
    node->ns += ns;
    total_ns += ns;
  }

  std::vector<HotCode> places;
  // A callee was made after its caller, so this visits it first.
  for (auto node = nodes.rbegin(); node->frame; ++node) {
    if (node->ns <= total_ns / 100 * least_hot_percent) {
      node->caller->ns += node->ns;
      continue;
    }
    const std::string text = chain_text(*node, shows_innermost);
    const auto same = std::ranges::find(places, text, &HotCode::text);
    (same == places.end() ? places.emplace_back(HotCode{text}) : *same).ns += node->ns;
  }
  std::ranges::stable_sort(places, std::greater{}, &HotCode::ns);
  return places;
}

}  // namespace pfx
