// Stands in for a container's program. Its first call, and then one a second, name its argument.
#include <stdio.h>
#include <unistd.h>

__attribute__((noinline)) static void rest(void) { sleep(1); }

int main(int argc, char** argv) {
  char path[256];
  const char* name = argc > 1 ? argv[1] : "sandbox";
  snprintf(path, sizeof path, "/born/%s", name);
  for (;;) {
    if (access(path, F_OK) == 0) return 1;
    snprintf(path, sizeof path, "/beat/%s", name);
    rest();
  }
}
