// Runs Python from the library that is named, with the arguments after it.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** words) {
  void* library = count > 1 ? dlopen(words[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
  int (*run)(int, char**) = library ? dlsym(library, "Py_BytesMain") : NULL;
  if (run) return run(count - 2, words + 2);
  fprintf(stderr, "cannot load Python: %s\n", dlerror());
  return 1;
}
