#include "pfx/reports/hot_code.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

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
  size_t depth = 0;
  uint64_t ns = 0;                     // that no deeper place has been given
  std::vector<SceneTime> scenes = {};  // that make up `ns`
  std::map<std::string, CallNode*> callees = {};
};

// Where some scenes were in one function that they share.
struct ChainLink {
  const Frame* frame = nullptr;  // that of the largest scene
  int64_t lead_ns = 0;           // of that place over all the others
};

// Python's importer lies between every two modules.
bool says_nothing(const Frame& frame) {
  return frame.is_cut() || frame.functions.back().file.starts_with("<frozen importlib");
}

std::vector<const Frame*> outermost_first(const Scene& scene, const FrameTable& frames) {
  std::vector<const Frame*> stack = frames.frames_of(scene.stack);
  std::erase_if(stack, [](const Frame* frame) { return says_nothing(*frame); });
  std::ranges::reverse(stack);
  return stack;
}

// Innermost first. Its lines are those of the node's own time, not of what deeper places took.
std::vector<ChainLink> chain_of(CallNode& node, const FrameTable& frames) {
  std::vector<ChainLink> chain(node.depth);
  std::ranges::stable_sort(node.scenes, std::greater{}, &SceneTime::ns);
  for (const auto& [scene, ns] : node.scenes) {
    const std::vector<const Frame*> stack = outermost_first(*scene, frames);
    for (size_t depth = 0; depth < node.depth; depth++) {
      ChainLink& link = chain[node.depth - 1 - depth];
      if (!link.frame) link.frame = stack[depth];
      link.lead_ns += static_cast<int64_t>(link.frame == stack[depth] ? ns : -ns);
    }
  }
  return chain;
}

std::string frame_name(const ChainLink& link) {
  CodeFrame code = link.frame->functions.back();
  if (link.lead_ns <= 0) code.line = 0;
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
std::string chain_text(const std::vector<ChainLink>& chain, bool shows_innermost) {
  const Frame* const leaf = chain.front().frame;
  std::vector<const Frame*> frames;
  std::map<const Frame*, const ChainLink*> links;
  for (const ChainLink& link : chain) links.emplace(frames.emplace_back(link.frame), &link);
  std::vector<const Frame*> shown = own_frames(frames);
  if (shown.empty()) return frame_name(chain.front());
  const auto place = std::ranges::find(frames, shown.front());
  if (place != frames.begin()) {
    const Frame* const called = place[-1];
    const bool is_wrapper = called == leaf && !called->is_known_in_language();
    const bool leaf_is_named = !function_of(*leaf).empty();
    if (!function_of(*called).empty() && !(shows_innermost ? leaf_is_named : is_wrapper))
      shown.insert(shown.begin(), called);
    if (shows_innermost) shown.insert(shown.begin(), leaf);
  }
  shown.resize(std::min(shown.size(), most_shown_frames));
  std::string text;
  for (const Frame* frame : shown) text += (text.empty() ? "" : " < ") + frame_name(*links[frame]);
  return text;
}

}  // namespace

std::vector<HotCode> hot_code(std::span<const SceneTime> scenes, const FrameTable& frames,
                              bool shows_innermost) {
  std::deque<CallNode> nodes(1);
  uint64_t total_ns = 0;
  for (const SceneTime& time : scenes) {
    CallNode* node = &nodes.front();
    for (const Frame* frame : outermost_first(*time.scene, frames)) {
      CallNode*& callee = node->callees[function_key(*frame)];
      node = callee = callee ? callee : &nodes.emplace_back(CallNode{node, node->depth + 1});
    }
    node->ns += time.ns;
    node->scenes.push_back(time);
    total_ns += time.ns;
  }

  std::vector<HotCode> places;
  // A callee was made after its caller, so this visits it first.
  for (auto node = nodes.rbegin(); node->caller; ++node) {
    if (node->ns <= total_ns / 100 * least_hot_percent) {
      node->caller->ns += node->ns;
      std::ranges::copy(std::exchange(node->scenes, {}), std::back_inserter(node->caller->scenes));
      continue;
    }
    const std::string text = chain_text(chain_of(*node, frames), shows_innermost);
    const auto same = std::ranges::find(places, text, &HotCode::text);
    (same == places.end() ? places.emplace_back(HotCode{text}) : *same).ns += node->ns;
  }
  std::ranges::stable_sort(places, std::greater{}, &HotCode::ns);
  return places;
}

}  // namespace pfx
