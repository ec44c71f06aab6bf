"""Confining this process and all that it starts, for good, with what Linux offers to any user.

Landlock says which files it may open, and seccomp which system calls it may make. Both list what is
allowed, so whatever was not thought of is refused. docs/grading.md says what this promises.
"""

import errno
import os
import socket
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import derail

SYSTEM_FILES = (
    *("/dev/urandom", "/dev/zero", "/etc/ld.so.cache", "/etc/localtime"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu"),
)
# Calls that act only on the process itself, on its children, or on files that Landlock guards.
HARMLESS = """
    read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2 flock
    fsync fdatasync ftruncate sendfile getdents64 getcwd chdir fchdir umask
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 symlink symlinkat
    brk mmap mremap munmap mprotect madvise msync get_mempolicy membarrier memfd_create
    clone fork vfork execve exit exit_group wait4 waitid setsid setpgid getpgid getpgrp
    arch_prctl prctl rseq set_robust_list set_tid_address futex sched_yield sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer pause restart_syscall
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    sendto recvfrom getsockname
    nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times getrusage getrandom
    getpid getppid gettid getuid geteuid getgid getegid getgroups getrlimit uname sysinfo
"""
# Landlock does not guard a file's mode. These seem to succeed, so that copying a file works.
IGNORED = "chmod fchmod fchmodat"
WAYS_ON = (
    "Grade under Linux 5.13 or later: on Windows in WSL, and on a Mac in a container. "
    "If this machine holds nothing of value, add --unconfined"
)


def obstacle() -> str:
    """Why a process cannot be confined here, or nothing if it can."""
    if sys.platform != "linux":
        return "this is not Linux"
    try:
        import landlock
        import pyseccomp  # noqa: F401  (which looks for the system's libseccomp)

        landlock.landlock_abi_version()
    except OSError:
        return "this kernel does not offer Landlock"
    except RuntimeError:
        return "the system's libseccomp is not installed"
    return ""


def require_hidden(paths: Iterable[Path]) -> None:
    """Refuse unless students' code can be kept away from these."""
    if reason := obstacle():
        raise ValueError(f"students' code cannot be confined here, as {reason}. {WAYS_ON}")
    for path in paths:
        for folder in readable():
            if path.resolve().is_relative_to(folder):
                raise ValueError(f"{path} is in {folder}, which students' code can read: move it")


def readable() -> list[Path]:
    """Programs, libraries and Derail with its models. Never a whole prefix, which may hold more."""
    prefixes = ("/", "/usr", "/usr/local", sys.prefix, sys.base_prefix)
    parts = ("bin", "lib", "lib64", "pyvenv.cfg")
    paths = [
        *(Path(prefix, part) for prefix in prefixes for part in parts),
        *(Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))),
        Path(derail.__file__).parent,
        *map(Path, SYSTEM_FILES),
    ]
    return [path.resolve() for path in paths if path.exists()]


def confine(scratch: Path) -> None:
    """Call it before any thread starts: a thread that is already running stays free."""
    if sys.platform != "linux":
        raise OSError("only Linux can confine a process")
    import pyseccomp as seccomp
    from landlock import FSAccess, Ruleset

    files = Ruleset()
    for path in readable():
        listing = FSAccess.READ_DIR if path.is_dir() else FSAccess(0)
        files.allow(path, rules=FSAccess.READ_FILE | FSAccess.EXECUTE | listing)
    files.allow(os.devnull, rules=FSAccess.all_file())
    files.allow(scratch)
    files.apply()

    def equals(place: int, value: int, mask: int = 0xFFFFFFFF) -> Any:
        return seccomp.Arg(place, seccomp.MASKED_EQ, mask, value)

    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    for name in IGNORED.split():
        calls.add_rule(seccomp.ERRNO(0), name)
    for name in HARMLESS.split():
        calls.add_rule(seccomp.ALLOW, name)
    for name, *conditions in [
        # Before Linux 6.2, Landlock lets a file be emptied by opening it for reading.
        ("openat", equals(2, 0, os.O_TRUNC)),
        *(("openat", equals(2, mode, os.O_ACCMODE)) for mode in (os.O_WRONLY, os.O_RDWR)),
        # Signals and limits, for this process alone. Later commands of fcntl can aim a signal.
        *((name, equals(0, os.getpid())) for name in ("kill", "tgkill")),
        *((name, equals(0, 0)) for name in ("prlimit64", "sched_setaffinity")),
        ("fcntl", equals(1, 0, 0xFFFFFFF8)),  # flags and locks
        ("fcntl", equals(1, 1030)),  # F_DUPFD_CLOEXEC
        *(("ioctl", equals(1, code)) for code in (0x5421, 0x5450, 0x5451)),  # a descriptor's flags
        # No socket but a pair that is joined to each other, which asyncio needs.
        ("socketpair", equals(0, socket.AF_UNIX), equals(1, socket.SOCK_STREAM, 0xF)),
    ]:
        calls.add_rule(seccomp.ALLOW, name, *conditions)
    calls.load()


if __name__ == "__main__":
    sys.exit(obstacle() or 0)
