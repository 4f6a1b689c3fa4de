#include "pfx/reports/hot_code.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "pfx/base/error.hpp"
#include "pfx/reports/time_scenes.hpp"

namespace pfx {
namespace {

constexpr uint64_t least_hot_percent = 15;
constexpr size_t most_own_frames = 3;
constexpr size_t longest_frame_name = 72;

// One function, as reached by one chain of callers.
struct CallNode {
  CallNode* caller = nullptr;
  const Frame* frame = nullptr;  // the place in it of the largest scene
  uint64_t ns = 0;               // that no deeper place has been given
  std::map<std::string, CallNode*> callees;
};

std::string frame_name(const Frame& frame) {
  std::string name = brief_name(frame.functions.back());
  if (name.size() > longest_frame_name) name.replace(longest_frame_name - 3, name.npos, "...");
  return printable(name);
}

std::string chain_text(const CallNode& node, bool shows_innermost) {
  WaitingStack rest;
  for (const CallNode* each = &node; each->frame; each = each->caller)
    rest.frames.push_back(each->frame);
  std::vector<const Frame*> shown;
  std::optional<Origin> innermost_origin;
  while (shown.size() < most_own_frames) {
    const WaitReading reading = read_wait(rest);
    if (!reading.place || (innermost_origin && reading.origin > *innermost_origin)) break;
    const auto place = std::ranges::find(rest.frames, reading.place);
    if (shown.empty() || function_key(*shown.back()) != function_key(**place))
      shown.push_back(*place);
    rest.frames.erase(rest.frames.begin(), place + 1);
    innermost_origin = std::min(reading.origin, Origin::package);
    if (reading.origin == Origin::runtime) break;
  }
  if (shown.empty() || (shows_innermost && shown.front() != node.frame))
    shown.insert(shown.begin(), node.frame);
  shown.resize(std::min(shown.size(), most_own_frames));
  std::string text;
  for (const Frame* frame : shown) text += (text.empty() ? "" : " < ") + frame_name(*frame);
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
      if ((*frame)->is_cut()) continue;
      CallNode*& callee = node->callees[function_key(**frame)];
      node = callee = callee ? callee : &nodes.emplace_back(CallNode{node, *frame});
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
