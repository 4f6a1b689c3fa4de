// Keys, in keyrings that end with this process.
#include <linux/keyctl.h>
#include <sys/uio.h>

#include "conformance.h"

enum { OWN = KEY_SPEC_PROCESS_KEYRING, NO_KEY = 0 };

static void real_key(void) {
  char room[64] = {0};
  const long key = SYS(add_key, "user", "a name", "a secret", 8, OWN);
  SYS(add_key, "no such type", BAD_POINTER, NULL, 0, -9);
  SYS(request_key, "user", "a name", NULL, 0);
  SYS(request_key, "user", "another name", NULL, OWN);
  SYS(keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_THREAD_KEYRING, 1);
  SYS(keyctl, KEYCTL_UPDATE, key, "changed", 7);
  SYS(keyctl, KEYCTL_READ, key, room, sizeof room);
  SYS(keyctl, KEYCTL_READ, key, NULL, 0);
  SYS(keyctl, KEYCTL_DESCRIBE, key, room, sizeof room);
  SYS(keyctl, KEYCTL_DESCRIBE, key, room, 4);
  SYS(keyctl, KEYCTL_GET_SECURITY, key, room, sizeof room);
  SYS(keyctl, KEYCTL_SEARCH, OWN, "user", "a name", 0);
  SYS(keyctl, KEYCTL_CHOWN, key, -1, 0);
  SYS(keyctl, KEYCTL_SET_TIMEOUT, key, 60);
  SYS(keyctl, KEYCTL_MOVE, key, OWN, KEY_SPEC_THREAD_KEYRING, KEYCTL_MOVE_EXCL);
  SYS(keyctl, KEYCTL_LINK, key, OWN);
  SYS(keyctl, KEYCTL_UNLINK, key, OWN);
  SYS(keyctl, KEYCTL_SETPERM, key, 0x3f010000);
  SYS(keyctl, KEYCTL_REVOKE, key);
  SYS(keyctl, KEYCTL_CLEAR, OWN);
  SYS(keyctl, KEYCTL_CAPABILITIES, room, sizeof room);
  SYS(keyctl, KEYCTL_SET_REQKEY_KEYRING, KEY_REQKEY_DEFL_NO_CHANGE);
}

static void refusals(void) {
  char room[64] = {0};
  const struct iovec part = {"part", 4};
  SYS(keyctl, KEYCTL_JOIN_SESSION_KEYRING, BAD_POINTER);
  SYS(keyctl, KEYCTL_SETPERM, NO_KEY, -1);
  SYS(keyctl, KEYCTL_SET_REQKEY_KEYRING, 99);
  SYS(keyctl, KEYCTL_INVALIDATE, NO_KEY);
  SYS(keyctl, KEYCTL_ASSUME_AUTHORITY, OWN);
  SYS(keyctl, KEYCTL_INSTANTIATE, NO_KEY, "payload", 7, OWN);
  SYS(keyctl, KEYCTL_INSTANTIATE_IOV, NO_KEY, &part, 1, OWN);
  SYS(keyctl, KEYCTL_NEGATE, NO_KEY, 5, OWN);
  SYS(keyctl, KEYCTL_REJECT, NO_KEY, 5, 13, OWN);
  SYS(keyctl, KEYCTL_GET_PERSISTENT, -1, NO_KEY);
  SYS(keyctl, KEYCTL_RESTRICT_KEYRING, NO_KEY, "type", NULL);
  const struct keyctl_dh_params numbers = {.priv = NO_KEY, .prime = OWN, .base = NO_KEY};
  const struct keyctl_kdf_params derivation = {"sha256", "info", 4, {1}};
  SYS(keyctl, KEYCTL_DH_COMPUTE, &numbers, room, sizeof room, &derivation);
  SYS(keyctl, KEYCTL_DH_COMPUTE, &numbers, room, sizeof room, NULL);
  const struct keyctl_pkey_params lengths = {.key_id = NO_KEY, .in_len = 2, .out_len = 3};
  SYS(keyctl, KEYCTL_PKEY_QUERY, NO_KEY, 0, "enc=raw", room);
  for (int operation = KEYCTL_PKEY_ENCRYPT; operation <= KEYCTL_PKEY_VERIFY; ++operation) {
    SYS(keyctl, operation, &lengths, "enc=raw", "input", room);
  }
  SYS(keyctl, KEYCTL_WATCH_KEY, NO_KEY, BAD_FD, 1);
  SYS(keyctl, 99, 1, 2, 3, 4);
}

int main(void) {
  real_key();
  refusals();
}
