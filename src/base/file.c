// Reads files of any kind, pipes included, up to a limit, and replaces them.
#include "base/file.h"

#include "base/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void fail_to_read(const char *name) {
    ab_fail_as(FAULT_SYSTEM, "cannot read '%s': %s", name, strerror(errno));
}

Text ab_descriptor_read(Arena *arena, int descriptor, const char *name, size_t max_bytes) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        fail_to_read(name);
    Buffer buffer = {.arena = arena};
    size_t expected = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    while (expected <= max_bytes) {
        AB_RESERVE(arena, &buffer, expected - buffer.count + 1);
        const ssize_t got =
            read(descriptor, buffer.items + buffer.count, buffer.capacity - buffer.count);
        if (got == 0)
            return (Text){ab_buffer_string(&buffer), buffer.count};
        if (got < 0 && errno != EINTR)
            fail_to_read(name);
        // Unlike /dev/null and a terminal, one such as /dev/zero has no end.
        if (got > 0 && S_ISCHR(status.st_mode) && !isatty(descriptor))
            ab_fail_as(FAULT_SYSTEM, "cannot read '%s': it is a device, not a file", name);
        buffer.count += (uint32_t)AB_MAX(got, 0);
        expected = AB_MAX(expected, buffer.count);
    }
    ab_fail("'%s' is larger than the limit of %zu bytes", name, max_bytes);
}

static void close_descriptor(void *descriptor) {
    close((int)(intptr_t)descriptor);
}

void ab_close_later(int descriptor) {
    ab_defer(close_descriptor, (void *)(intptr_t)descriptor);
}

Text ab_file_read(Arena *arena, const char *path, size_t max_bytes) {
    if (strcmp(path, "-") == 0)
        return ab_descriptor_read(arena, STDIN_FILENO, "<stdin>", max_bytes);
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        fail_to_read(path);
    ab_close_later(descriptor);
    const Text bytes = ab_descriptor_read(arena, descriptor, path, max_bytes);
    ab_guard_leave(&guard);
    return bytes;
}

static _Noreturn void fail_to_write(const char *name) {
    ab_fail_as(FAULT_SYSTEM, "cannot write '%s': %s", name, strerror(errno));
}

static void write_all(int descriptor, const char *name, Text bytes) {
    for (size_t done = 0; done < bytes.length;) {
        const ssize_t put = write(descriptor, bytes.start + done, bytes.length - done);
        if (put < 0 && errno != EINTR)
            fail_to_write(name);
        done += (size_t)AB_MAX(put, 0);
    }
}

static void remove_path(void *path) {
    (void)remove(path);
}

// Writes beside the file, so that renaming is atomic. The new file's mode follows the umask.
static void write_and_rename(Arena *arena, const char *path, Text bytes, mode_t permissions) {
    char resolved[PATH_MAX];
    const char *real = realpath(path, resolved) ? resolved : path;
    const char *slash = strrchr(real, '/');
    const int folder_length = slash ? (int)(slash + 1 - real) : 0;
    char *draft = NULL;
    int descriptor = -1;
    for (uint32_t attempt = 0; descriptor < 0; attempt++) {
        draft = ab_format(arena, "%.*s.abide-%d-%u", folder_length, real, getpid(), attempt);
        descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
        if (descriptor < 0 && errno != EEXIST)
            fail_to_write(path);
    }
    ab_close_later(descriptor);
    ab_undo(remove_path, draft);
    write_all(descriptor, path, bytes);
    if (rename(draft, real) != 0)
        fail_to_write(path);
}

void ab_file_replace(const char *path, Text bytes, FileMode mode) {
    if (strcmp(path, "-") == 0) {
        write_all(STDOUT_FILENO, "<stdout>", bytes);
        return;
    }
    Guard guard;
    if (AB_FAILED(&guard))
        ab_fail_again();
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
        if (descriptor < 0)
            fail_to_write(path);
        ab_close_later(descriptor);
        write_all(descriptor, path, bytes);
    } else {
        write_and_rename(&guard.scratch, path, bytes, mode == FILE_EXECUTABLE ? 0777 : 0666);
    }
    ab_guard_leave(&guard);
}

const char *ab_temporary_file(Arena *arena, const char *name) {
    const char *place = getenv("TMPDIR");
    char *folder = ab_format(arena, "%s/abide-XXXXXX", place && *place ? place : "/tmp");
    if (!mkdtemp(folder))
        fail_to_write(folder);
    ab_defer(remove_path, folder);
    char *path = ab_format(arena, "%s/%s", folder, name);
    ab_defer(remove_path, path);
    return path;
}
