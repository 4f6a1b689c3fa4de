// The static libraries of elfutils 0.192, as in Debian 13, call these but were built without them.
// They are the C library's binary trees. The linker takes this file only if they are missing.
#include <search.h>

namespace {

// The start of elfutils's search_tree. A lock follows in builds for threads, which Debian's is not.
struct Tree {
  void* root;
};

using Compare = int (*)(const void*, const void*);

}  // namespace

extern "C" {

void eu_search_tree_init(Tree* tree) { tree->root = nullptr; }

void eu_tdestroy(Tree* tree, void (*free_key)(void*)) {
  tdestroy(tree->root, free_key);
  tree->root = nullptr;
}

void eu_search_tree_fini(Tree* tree, void (*free_key)(void*)) { eu_tdestroy(tree, free_key); }

void* eu_tsearch(const void* key, Tree* tree, Compare compare) {
  return tsearch(key, &tree->root, compare);
}

void* eu_tfind(const void* key, Tree* tree, Compare compare) {
  return tfind(key, &tree->root, compare);
}

void* eu_tdelete(const void* key, Tree* tree, Compare compare) {
  return tdelete(key, &tree->root, compare);
}
}
