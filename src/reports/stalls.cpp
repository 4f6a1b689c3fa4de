#include "pfx/reports/stalls.hpp"

#include <algorithm>
#include <functional>

#include "pfx/reports/time_scenes.hpp"

namespace pfx {
namespace {

constexpr size_t most_stalls = 20;
constexpr size_t most_scenes_of_stretch = 64;

}  // namespace

void Stretch::add(const Scene& scene, uint64_t scene_ns) {
  if (scene.stack.empty()) return;
  auto place = std::ranges::find(scenes, &scene, &SceneTime::scene);
  if (place == scenes.end() && scenes.size() < most_scenes_of_stretch)
    return scenes.push_back({&scene, scene_ns});
  if (place == scenes.end()) place = std::ranges::min_element(scenes, {}, &SceneTime::ns);
  *place = {&scene, place->ns + scene_ns};
}

void LongestStalls::extend(Stretch& stretch, const TimedThread& thread, uint64_t began_ns,
                           uint64_t ns) {
  // A later recording knows the same stretch only from its own start.
  if (began_ns != stretch.began_ns && began_ns >= stretch.began_ns + stretch.ns) end(stretch);
  if (stretch.ns == 0 || began_ns < stretch.began_ns) stretch.began_ns = began_ns;
  stretch.thread = &thread;
  stretch.ns = began_ns + ns - stretch.began_ns;
}

void LongestStalls::end(Stretch& stretch) {
  if (stretch.ns >= PFX_SHORTEST_STALL_NS) {
    std::ranges::stable_sort(stretch.scenes, std::greater{}, &SceneTime::ns);
    longest_.insert(std::ranges::upper_bound(longest_, stretch.ns, std::greater{}, &Stall::ns),
                    stretch);
    if (longest_.size() > most_stalls) longest_.pop_back();
  }
  stretch.ns = 0;
  stretch.scenes.clear();
}

}  // namespace pfx
