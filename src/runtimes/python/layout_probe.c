// Prints a PythonVersion (pfx/runtimes/python/versions.hpp) for the headers that it is built with.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>

#define MINOR PY_MINOR_VERSION
#if MINOR >= 14
#include <internal/pycore_interpframe_structs.h>
#elif MINOR >= 11
#include <internal/pycore_frame.h>
#endif

#ifdef Py_GIL_DISABLED
#define IS_FREE_THREADED 1
#else
#define IS_FREE_THREADED 0
#endif

#define FACT(name, value) printf("\n    ." #name " = %zu,", (size_t)(value))
#define AT(name, type, field) FACT(name, offsetof(type, field))
#define END_OF(type, field) (offsetof(type, field) + sizeof(((type*)0)->field))
#define PUBLISHED(field) offsetof(_PyRuntimeState, debug_offsets.field)
#define STATE_BITS(field, value)                   \
  ({                                               \
    PyASCIIObject text = {.state.field = (value)}; \
    *(unsigned*)&text.state;                       \
  })

static void print_threads(void) {
#if MINOR >= 13
  FACT(interpreters_at, PUBLISHED(runtime_state.interpreters_head));
  FACT(next_interpreter_at, PUBLISHED(interpreter_state.next));
  FACT(threads_at, PUBLISHED(interpreter_state.threads_head));
  FACT(version_at, PUBLISHED(version));
#else
  AT(interpreters_at, _PyRuntimeState, interpreters.head);
  AT(next_interpreter_at, PyInterpreterState, next);
#if MINOR >= 11
  AT(threads_at, PyInterpreterState, threads.head);
#else
  AT(threads_at, PyInterpreterState, tstate_head);
#endif
#endif
  AT(next_thread_at, PyThreadState, next);
  AT(thread_id_at, PyThreadState, thread_id);
#if MINOR >= 13
  AT(frame_at, PyThreadState, current_frame);
#elif MINOR >= 11
  AT(frame_at, PyThreadState, cframe);
  FACT(has_c_frame, 1);
  AT(c_frame_frame_at, _PyCFrame, current_frame);
#else
  AT(frame_at, PyThreadState, frame);
#endif
#if MINOR == 11
  AT(outer_c_frame_at, _PyCFrame, previous);
#endif
}

static void print_frame(void) {
#if MINOR >= 11
  AT(caller_at, _PyInterpreterFrame, previous);
#else
  AT(caller_at, PyFrameObject, f_back);
  AT(code_at, PyFrameObject, f_code);
  AT(instruction_at, PyFrameObject, f_lasti);
  FACT(instruction_scale, MINOR == 10 ? sizeof(_Py_CODEUNIT) : 1);
#endif
#if MINOR >= 13
  AT(code_at, _PyInterpreterFrame, f_executable);
  AT(instruction_at, _PyInterpreterFrame, instr_ptr);
#elif MINOR >= 11
  AT(code_at, _PyInterpreterFrame, f_code);
  AT(instruction_at, _PyInterpreterFrame, prev_instr);
#endif
#if MINOR >= 12
  AT(owner_at, _PyInterpreterFrame, owner);
  FACT(first_native_owner, FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif
#if MINOR >= 14 && IS_FREE_THREADED
  AT(copy_index_at, _PyInterpreterFrame, tlbc_index);
#endif
}

static void print_code(void) {
#if MINOR >= 11
  AT(code_bytes, PyCodeObject, co_code_adaptive);
#else
  FACT(code_bytes, sizeof(PyCodeObject));
#endif
  AT(name_at, PyCodeObject, co_name);
  AT(file_at, PyCodeObject, co_filename);
#if MINOR >= 10
  AT(lines_at, PyCodeObject, co_linetable);
#else
  AT(lines_at, PyCodeObject, co_lnotab);
#endif
  AT(first_line_at, PyCodeObject, co_firstlineno);
#if MINOR >= 11
  AT(bytecode_at, PyCodeObject, co_code_adaptive);
  AT(first_traceable_at, PyCodeObject, _co_firsttraceable);
#endif
#if MINOR >= 12
  AT(serial_at, PyCodeObject, co_version);
#endif
#if MINOR >= 14 && IS_FREE_THREADED
  AT(copies_at, PyCodeObject, co_tlbc);
  AT(first_copy_at, _PyCodeArray, entries);
#endif
}

static void print_strings(void) {
  _Static_assert(offsetof(PyASCIIObject, length) == offsetof(PyVarObject, ob_size), "one length");
  _Static_assert(offsetof(PyASCIIObject, hash) == END_OF(PyVarObject, ob_size) &&
                     offsetof(PyBytesObject, ob_shash) == END_OF(PyVarObject, ob_size) &&
                     offsetof(PyBytesObject, ob_sval) == offsetof(PyASCIIObject, state),
                 "the hash follows it, and then what differs");
  AT(length_at, PyASCIIObject, length);
  AT(state_at, PyASCIIObject, state);
  FACT(kind_shift, __builtin_ctz(STATE_BITS(kind, 1)));
  FACT(ascii_data_at, sizeof(PyASCIIObject));
  FACT(compact_data_at, sizeof(PyCompactUnicodeObject));
  AT(bytes_data_at, PyBytesObject, ob_sval);
  FACT(compact_mask, STATE_BITS(compact, 1));
  FACT(ascii_mask, STATE_BITS(ascii, 1));
}

// Where the interpreter publishes an offset, and what it must say there.
static void print_checks(void) {
#if MINOR >= 13
#define CHECK(published, value) printf("\n    {%zu, %zu},", PUBLISHED(published), (size_t)(value))
  CHECK(free_threaded, IS_FREE_THREADED);
  CHECK(thread_state.next, offsetof(PyThreadState, next));
  CHECK(thread_state.thread_id, offsetof(PyThreadState, thread_id));
  CHECK(thread_state.current_frame, offsetof(PyThreadState, current_frame));
  CHECK(interpreter_frame.previous, offsetof(_PyInterpreterFrame, previous));
  CHECK(interpreter_frame.executable, offsetof(_PyInterpreterFrame, f_executable));
  CHECK(interpreter_frame.instr_ptr, offsetof(_PyInterpreterFrame, instr_ptr));
  CHECK(interpreter_frame.owner, offsetof(_PyInterpreterFrame, owner));
  CHECK(code_object.name, offsetof(PyCodeObject, co_name));
  CHECK(code_object.filename, offsetof(PyCodeObject, co_filename));
  CHECK(code_object.linetable, offsetof(PyCodeObject, co_linetable));
  CHECK(code_object.firstlineno, offsetof(PyCodeObject, co_firstlineno));
  CHECK(code_object.co_code_adaptive, offsetof(PyCodeObject, co_code_adaptive));
  CHECK(unicode_object.asciiobject_size, sizeof(PyASCIIObject));
#endif
}

int main(void) {
  printf("{/* 3.%02d */ .is_free_threaded = %s,\n  .layout = {", MINOR,
         IS_FREE_THREADED ? "true" : "false");
  FACT(version, PY_VERSION_HEX >> 16);
  print_threads();
  print_frame();
  print_code();
  print_strings();
  printf("},\n  .published = {{");
  print_checks();
  printf("}}},\n");
}
