//! A safe face for libyaml's emitter.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use libyaml_rs as sys;

use super::{Quoting, Style};
use crate::{Result, bail, limits};

pub(super) enum Event<'a> {
    StreamStart,
    DocumentStart {
        explicit: bool,
    },
    /// `plain` and `quoted` say whether the tag can be left out when it is written that way.
    Scalar {
        text: &'a str,
        tag: &'a CStr,
        plain: bool,
        quoted: bool,
        quoting: Option<Quoting>,
    },
    ListStart {
        anchor: Option<&'a CStr>,
        flow: bool,
    },
    MapStart {
        anchor: Option<&'a CStr>,
        flow: bool,
    },
    ListEnd,
    MapEnd,
    Alias(&'a CStr),
    DocumentEnd {
        explicit: bool,
    },
    StreamEnd,
}

/// Both pointers come from `Box::into_raw`, because libyaml keeps copies of them.
pub(super) struct Emitter {
    raw: *mut sys::yaml_emitter_t,
    output: *mut Vec<u8>,
}

impl Emitter {
    pub fn new(style: &Style) -> Self {
        let raw = Box::into_raw(Box::<sys::yaml_emitter_t>::new_uninit()).cast();
        let output = Box::into_raw(Box::<Vec<u8>>::default());
        // SAFETY: `raw` is allocated, and is initialised first, which cannot fail because this
        // libyaml aborts when memory runs out. `output` lives as long as the emitter.
        unsafe {
            let _ = sys::yaml_emitter_initialize(raw);
            sys::yaml_emitter_set_output(raw, append, output.cast());
            sys::yaml_emitter_set_unicode(raw, style.allow_unicode);
            sys::yaml_emitter_set_canonical(raw, style.canonical);
            sys::yaml_emitter_set_indent(raw, style.indent);
            sys::yaml_emitter_set_width(raw, style.width);
        }
        Self { raw, output }
    }

    pub fn emit(&mut self, event: Event) -> Result<()> {
        if let Event::Scalar { text, .. } = event {
            limits::check_text(text.len())?;
        }
        let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: the emitter is initialised, and takes over the event once that is filled in.
        // libyaml touches `output` only during the call.
        let (emitted, length) = unsafe {
            let emitted = fill(raw.as_mut_ptr(), event)
                && sys::yaml_emitter_emit(self.raw, raw.as_mut_ptr()).ok;
            (emitted, (*self.output).len())
        };
        if !emitted {
            bail!("this data cannot be written as YAML");
        }
        limits::check_text(length)
    }

    pub fn into_text(self) -> String {
        // SAFETY: `output` is valid until the emitter is dropped, and libyaml is not running.
        String::from_utf8_lossy(unsafe { &*self.output }).into_owned()
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: both came from boxes of these layouts and are not used again.
        unsafe {
            sys::yaml_emitter_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<sys::yaml_emitter_t>>()));
            drop(Box::from_raw(self.output));
        }
    }
}

/// # Safety
/// `output` is an emitter's `output`, and `bytes` points to `length` bytes.
unsafe fn append(output: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    // SAFETY: the caller's promise.
    unsafe {
        let bytes = std::slice::from_raw_parts(bytes, length as usize);
        (*output.cast::<Vec<u8>>()).extend_from_slice(bytes);
    }
    1
}

/// # Safety
/// `raw` can be written to, and the length of a scalar fits in an `i32`.
unsafe fn fill(raw: *mut sys::yaml_event_t, event: Event) -> bool {
    let pointer = |text: Option<&CStr>| text.map_or(null(), |text| text.as_ptr().cast());
    // SAFETY: the caller's promise; libyaml copies the strings, which outlive the call.
    let outcome = unsafe {
        match event {
            Event::StreamStart => {
                sys::yaml_stream_start_event_initialize(raw, sys::YAML_UTF8_ENCODING)
            }
            Event::DocumentStart { explicit } => sys::yaml_document_start_event_initialize(
                raw,
                null_mut(),
                null_mut(),
                null_mut(),
                !explicit,
            ),
            Event::Scalar { text, tag, plain, quoted, quoting } => {
                let style = match quoting {
                    None => sys::YAML_PLAIN_SCALAR_STYLE,
                    Some(Quoting::Single) => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
                    Some(Quoting::Double) => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
                    Some(Quoting::Literal) => sys::YAML_LITERAL_SCALAR_STYLE,
                    Some(Quoting::Folded) => sys::YAML_FOLDED_SCALAR_STYLE,
                };
                let (tag, length) = (pointer(Some(tag)), text.len() as i32);
                sys::yaml_scalar_event_initialize(
                    raw,
                    null(),
                    tag,
                    text.as_ptr(),
                    length,
                    plain,
                    quoted,
                    style,
                )
            }
            Event::ListStart { anchor, flow } => {
                let tag = pointer(Some(c"tag:yaml.org,2002:seq"));
                let style = if flow {
                    sys::YAML_FLOW_SEQUENCE_STYLE
                } else {
                    sys::YAML_BLOCK_SEQUENCE_STYLE
                };
                sys::yaml_sequence_start_event_initialize(raw, pointer(anchor), tag, true, style)
            }
            Event::MapStart { anchor, flow } => {
                let tag = pointer(Some(c"tag:yaml.org,2002:map"));
                let style =
                    if flow { sys::YAML_FLOW_MAPPING_STYLE } else { sys::YAML_BLOCK_MAPPING_STYLE };
                sys::yaml_mapping_start_event_initialize(raw, pointer(anchor), tag, true, style)
            }
            Event::ListEnd => sys::yaml_sequence_end_event_initialize(raw),
            Event::MapEnd => sys::yaml_mapping_end_event_initialize(raw),
            Event::Alias(anchor) => sys::yaml_alias_event_initialize(raw, pointer(Some(anchor))),
            Event::DocumentEnd { explicit } => {
                sys::yaml_document_end_event_initialize(raw, !explicit)
            }
            Event::StreamEnd => sys::yaml_stream_end_event_initialize(raw),
        }
    };
    outcome.ok
}
