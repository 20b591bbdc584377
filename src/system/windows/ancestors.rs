//! Noticing that the process which started this one has exited.

use std::{
    os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle},
    ptr,
};

use windows_sys::{
    Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation},
    Win32::{
        Foundation::{ERROR_INVALID_PARAMETER, GetLastError, WAIT_OBJECT_0},
        System::Threading::{
            GetCurrentProcess, OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_SYNCHRONIZE,
            WaitForSingleObject,
        },
    },
};

/// Only the parent is watched. Windows keeps a dead parent's id, and may give it to another process.
pub enum Ancestors {
    Watched(OwnedHandle),
    Gone,
    Unknown,
}

impl Ancestors {
    pub fn now() -> Self {
        let Some(id) = parent_id() else { return Self::Unknown };
        // SAFETY: these calls take no pointers, and a handle that is not null is new and ours alone.
        unsafe {
            match OpenProcess(PROCESS_SYNCHRONIZE, 0, id) {
                parent if !parent.is_null() => Self::Watched(OwnedHandle::from_raw_handle(parent)),
                _ if GetLastError() == ERROR_INVALID_PARAMETER => Self::Gone,
                _ => Self::Unknown,
            }
        }
    }

    pub fn has_parent_exited(&self) -> bool {
        match self {
            // SAFETY: the handle is open for as long as `self` lives.
            Self::Watched(parent) => unsafe {
                WaitForSingleObject(parent.as_raw_handle(), 0) == WAIT_OBJECT_0
            },
            Self::Gone => true,
            Self::Unknown => false,
        }
    }

    pub fn has_any_exited(&self) -> bool {
        self.has_parent_exited()
    }
}

fn parent_id() -> Option<u32> {
    let mut about = PROCESS_BASIC_INFORMATION::default();
    let (place, size) = ((&raw mut about).cast(), size_of::<PROCESS_BASIC_INFORMATION>() as u32);
    // SAFETY: `place` points to a value of the type and the size that this class of information has.
    let result = unsafe {
        NtQueryInformationProcess(
            GetCurrentProcess(),
            ProcessBasicInformation,
            place,
            size,
            ptr::null_mut(),
        )
    };
    u32::try_from(about.InheritedFromUniqueProcessId).ok().filter(|id| result >= 0 && *id != 0)
}
