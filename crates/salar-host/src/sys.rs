//! The calls into libc that have no safe wrapper.
#![allow(unsafe_code)]

use std::io;
use std::net::IpAddr;
use std::os::unix::process::CommandExt;

/// Prepares the process. Call it first in `main`, before any thread starts.
///
/// A static glibc crashes when it loads the plug-ins that `nsswitch.conf` names, so look-ups are
/// confined to the sources that it has built in.
pub fn init() {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                sources: *const libc::c_char,
            ) -> libc::c_int;
        }
        let choices = [
            (c"passwd", c"files"),
            (c"group", c"files"),
            (c"shadow", c"files"),
            (c"initgroups", c"files"),
            (c"services", c"files"),
            (c"hosts", c"files dns"),
        ];
        for (database, sources) in choices {
            // SAFETY: both arguments are NUL-terminated and live for ever.
            unsafe { __nss_configure_lookup(database.as_ptr(), sources.as_ptr()) };
        }

        // The standard library refers to this function weakly, so a static link leaves it out, and
        // every command with a working folder would then need a full fork.
        std::hint::black_box(libc::posix_spawn_file_actions_addchdir_np as *const ());
    }
}

/// The identity that a child takes on between fork and exec.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Identity {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub groups: Option<Vec<u32>>,
    pub umask: Option<u32>,
}

/// Makes `command` take on `identity`. An empty one adds no hook, which keeps `posix_spawn`.
pub(crate) fn assume(command: &mut std::process::Command, identity: Identity) {
    if identity == Identity::default() {
        return;
    }
    let check = |status| if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    let hook = move || {
        // SAFETY: the list's pointer and length belong together; the rest are plain numbers.
        unsafe {
            if let Some(groups) = &identity.groups {
                check(libc::setgroups(groups.len(), groups.as_ptr()))?;
            }
            if let Some(gid) = identity.gid {
                check(libc::setgid(gid))?;
            }
            if let Some(uid) = identity.uid {
                check(libc::setuid(uid))?;
            }
            if let Some(umask) = identity.umask {
                libc::umask(umask);
            }
        }
        Ok(())
    };
    // SAFETY: the hook makes only system calls; it neither allocates nor takes locks.
    unsafe { command.pre_exec(hook) };
}

/// Makes `command` start in a session of its own.
pub(crate) fn start_session(command: &mut std::process::Command) {
    // SAFETY: the hook makes one system call; it neither allocates nor takes locks.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

/// Has `handler` called for a signal, unless this process was started with that signal ignored, as
/// under `nohup`. The handler must make only the calls that POSIX allows there.
pub(crate) fn handle_signal(signal: i32, handler: extern "C" fn(i32)) {
    // SAFETY: zeros are a valid `sigaction`, and both calls get a pointer to a live one or null.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        if action.sa_sigaction != libc::SIG_IGN {
            action.sa_sigaction = handler as usize;
            action.sa_flags = libc::SA_RESTART;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Ends this process with a signal. Inside that signal's handler, it ends when the handler returns.
pub(crate) fn die_of(signal: i32) {
    // SAFETY: both calls take plain numbers, and a handler may make them.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Returns the name that the resolver gives to an address.
pub fn canonical_name(address: IpAddr) -> Option<String> {
    let mut name = [0_u8; libc::NI_MAXHOST as usize];
    // SAFETY: zeros are a valid socket address, the length that is passed is that of the one that
    // is filled in, and the buffer's pointer and length belong together.
    let status = unsafe {
        let mut v4: libc::sockaddr_in = std::mem::zeroed();
        let mut v6: libc::sockaddr_in6 = std::mem::zeroed();
        let (socket, length) = match address {
            IpAddr::V4(address) => {
                v4.sin_family = libc::AF_INET as _;
                v4.sin_addr.s_addr = u32::from_ne_bytes(address.octets());
                ((&raw const v4).cast(), size_of_val(&v4))
            }
            IpAddr::V6(address) => {
                v6.sin6_family = libc::AF_INET6 as _;
                v6.sin6_addr.s6_addr = address.octets();
                ((&raw const v6).cast(), size_of_val(&v6))
            }
        };
        let (buffer, room, none) =
            (name.as_mut_ptr().cast(), name.len() as _, std::ptr::null_mut());
        libc::getnameinfo(socket, length as _, buffer, room, none, 0, libc::NI_NAMEREQD)
    };
    let name = std::ffi::CStr::from_bytes_until_nul(&name).ok().filter(|_| status == 0)?;
    name.to_str().ok().map(String::from)
}

/// Gives up root for good, in every thread.
pub fn become_user(uid: u32, gid: u32, groups: &[u32]) -> io::Result<()> {
    // SAFETY: the pointer and the length are those of one live slice; the rest are numbers.
    let failed = unsafe {
        libc::setgroups(groups.len(), groups.as_ptr()) != 0
            || libc::setgid(gid) != 0
            || libc::setuid(uid) != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Hands the heap's free pages back to the system, for a process that lives long.
pub fn release_memory() {
    mimalloc::collect(true);
    // SQLite and ZeroMQ use the C library's allocator.
    #[cfg(target_env = "gnu")]
    // SAFETY: this takes no pointer, and the allocator locks what it trims.
    unsafe {
        libc::malloc_trim(0)
    };
}

/// Unmaps the pages of the program's code and constants, for a daemon that has done its start. The kernel maps
/// them in large pieces, and most are never needed again. Those that are come back from the page cache.
pub fn release_code() {
    unsafe extern "C" {
        static __executable_start: u8;
        static etext: u8;
    }
    let (start, end) = (&raw const __executable_start, &raw const etext);
    let length = end.addr() - start.addr();
    // SAFETY: between these symbols the linker puts only read-only segments, which share no page with a writable
    // one. So the kernel maps the same bytes from the file again. If the call fails, the pages stay.
    unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED) };
}

/// A network interface, or one address of one.
pub struct InterfaceAddress {
    /// `eth0`, or `eth0:1` for an address of `eth0` that has a label.
    pub label: String,
    pub is_up: bool,
    pub address: Option<IpAddr>,
    pub netmask: Option<IpAddr>,
    pub broadcast: Option<IpAddr>,
}

/// Returns each network interface, once with no address and once with each that it has.
pub fn interface_addresses() -> Vec<InterfaceAddress> {
    let (mut found, mut first) = (Vec::new(), std::ptr::null_mut());
    // SAFETY: the list is read only between its making and its freeing. Each name is a C string,
    // and each address is null or the structure that its family says.
    unsafe {
        if libc::getifaddrs(&mut first) != 0 {
            return found;
        }
        let read = |socket: *mut libc::sockaddr| match socket.as_ref()?.sa_family.into() {
            libc::AF_INET => Some(
                socket
                    .cast::<libc::sockaddr_in>()
                    .read_unaligned()
                    .sin_addr
                    .s_addr
                    .to_ne_bytes()
                    .into(),
            ),
            libc::AF_INET6 => {
                Some(socket.cast::<libc::sockaddr_in6>().read_unaligned().sin6_addr.s6_addr.into())
            }
            _ => None,
        };
        for entry in std::iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref()) {
            let has = |flag: libc::c_int| entry.ifa_flags & flag.cast_unsigned() != 0;
            let address = read(entry.ifa_addr);
            found.push(InterfaceAddress {
                label: std::ffi::CStr::from_ptr(entry.ifa_name).to_string_lossy().into_owned(),
                is_up: has(libc::IFF_UP),
                address,
                netmask: read(entry.ifa_netmask),
                broadcast: read(entry.ifa_ifu)
                    .filter(|other| has(libc::IFF_BROADCAST) && Some(*other) != address),
            });
        }
        libc::freeifaddrs(first);
    }
    found
}
