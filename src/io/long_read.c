#define _GNU_SOURCE /* For preadv2, which only saves time. */
#include "io/long_read.h"

#include "base/arith.h"

#include <fcntl.h>
#include <sys/uio.h>

#ifdef __linux__
#include <sys/vfs.h>
#endif

/* Linux 6.14 added the flag, and older headers lack it. */
#if defined(RWF_NOWAIT) && !defined(RWF_DONTCACHE)
#define RWF_DONTCACHE 0x80
#endif

/* Linux cuts each piece of advice short at the read-ahead size, and this is its default. */
enum { REQUEST_BYTES = 128 << 10, MOST_REQUESTED_BYTES = 8 << 20 };

bool twi_is_local(int descriptor) {
    bool is_local = false;
#ifdef __linux__
    static const uint32_t types[] = {0xEF53 /* ext4 */,      0x58465342 /* XFS */,
                                     0x9123683E /* Btrfs */, 0xF2F52010 /* F2FS */,
                                     0x01021994 /* tmpfs */, 0x794C7630 /* overlayfs */};
    struct statfs disk;
    const bool is_known = fstatfs(descriptor, &disk) == 0;
    for (size_t i = 0; is_known && i < TWI_COUNT(types); i++) {
        is_local |= (uint32_t)disk.f_type == types[i];
    }
#else
    (void)descriptor;
#endif
    return is_local;
}

void twi_request_range(int descriptor, uint64_t offset, size_t bytes) {
#ifdef __linux__
    const uint64_t end = offset + twi_min(2 * bytes, MOST_REQUESTED_BYTES);
    for (uint64_t at = twi_round_down(offset, REQUEST_BYTES); at < end; at += REQUEST_BYTES) {
        posix_fadvise(descriptor, (off_t)at, REQUEST_BYTES, POSIX_FADV_WILLNEED);
    }
#else
    (void)descriptor, (void)offset, (void)bytes;
#endif
}

size_t twi_read_uncached(int descriptor, uint64_t offset, void *data, size_t bytes) {
#ifdef RWF_DONTCACHE
    const ssize_t count =
        preadv2(descriptor, &(struct iovec){data, bytes}, 1, (off_t)offset, RWF_DONTCACHE);
    return count > 0 ? (size_t)count : 0;
#else
    (void)descriptor, (void)offset, (void)data, (void)bytes;
    return 0;
#endif
}
