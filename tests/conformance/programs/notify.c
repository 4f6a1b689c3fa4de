// Watching files: inotify and fanotify.
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/resource.h>

#include "file_support.h"

static void without_descriptors(void) {
  require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0, "setrlimit");
  SYS(inotify_init);
}

int main(void) {
  enter_scratch_directory();
  enter_private_tmpfs();
  const int folder = open(".", O_RDONLY);
  SYS(close, SYS(inotify_init));
  const int inotify = SYS(inotify_init1, IN_NONBLOCK | IN_CLOEXEC);
  SYS(inotify_rm_watch, inotify, SYS(inotify_add_watch, inotify, ".", IN_CLOSE | IN_CREATE));
  SYS(inotify_rm_watch, inotify, -1);

  const int fanotify = SYS(fanotify_init, FAN_CLASS_NOTIF | FAN_CLOEXEC, O_RDONLY);
  SYS(fanotify_mark, fanotify, FAN_MARK_ADD, WIDE(FAN_OPEN | FAN_EVENT_ON_CHILD), AT_FDCWD, ".");
  SYS(fanotify_mark, fanotify, FAN_MARK_REMOVE, WIDE(FAN_OPEN), folder, NULL);
  SYS(fanotify_mark, BAD_FD, 0, WIDE(1LL << 40), FAN_NOFD, BAD_POINTER);
  FOR_EACH_PATTERN(flags) {
    SYS(inotify_init1, flags | 1);
    SYS(inotify_add_watch, BAD_FD, LONG_NAME, flags);
    SYS(fanotify_init, flags | 0x80000000, flags);
    SYS(fanotify_mark, BAD_FD, flags, WIDE(flags), AT_FDCWD, ".");
  }
  SYS(fanotify_init, FAN_CLASS_CONTENT, -1);
  in_child(without_descriptors);
  return 0;
}
