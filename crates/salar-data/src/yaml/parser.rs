//! A safe face for libyaml's parser.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use libyaml_rs as sys;

use crate::Str;

pub(super) enum Kind {
    DocumentStart,
    DocumentEnd,
    StreamEnd,
    Alias(Str),
    /// `untyped` says that the text decides the type, as it does when it has no quotes or tag.
    Scalar {
        text: Str,
        untyped: bool,
        double_quoted: bool,
    },
    ListStart,
    MapStart,
    End,
}

pub(super) struct Event {
    pub kind: Kind,
    pub anchor: Option<Str>,
    pub tag: Option<Str>,
    pub span: Range<usize>,
}

/// A syntax error, in libyaml's words.
pub(super) struct Problem {
    pub message: String,
    pub offset: usize,
    /// What was being read, and where that began.
    pub context: Option<(String, usize)>,
}

/// A safe wrapper around libyaml's parser.
pub(super) struct Parser<'a> {
    /// From `Box::into_raw`: libyaml keeps a pointer to it inside it.
    raw: *mut sys::yaml_parser_t,
    /// The length of the byte-order marks, which libyaml never sees.
    skipped: usize,
    text: PhantomData<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let body = text.trim_start_matches('\u{feff}');
        let raw = Box::into_raw(Box::<sys::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` is allocated, and is initialised first, which cannot fail because this
        // libyaml aborts when memory runs out. `body` outlives the parser.
        unsafe {
            let _ = sys::yaml_parser_initialize(raw);
            sys::yaml_parser_set_encoding(raw, sys::YAML_UTF8_ENCODING);
            sys::yaml_parser_set_input_string(raw, body.as_ptr(), body.len() as u64);
        }
        Self { raw, skipped: text.len() - body.len(), text: PhantomData }
    }

    pub fn next(&mut self) -> Result<Event, Box<Problem>> {
        let mut raw = MaybeUninit::<sys::yaml_event_t>::uninit();
        // SAFETY: the parser is initialised. A successful call fills in the event, which is copied
        // before it is freed.
        let event = unsafe {
            if sys::yaml_parser_parse(self.raw, raw.as_mut_ptr()).fail {
                return Err(self.problem());
            }
            let event = copy(raw.assume_init_ref(), self.skipped);
            sys::yaml_event_delete(raw.as_mut_ptr());
            event
        };
        event.map_or_else(|| self.next(), Ok)
    }

    fn problem(&self) -> Box<Problem> {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, message, context) = unsafe {
            let parser = &*self.raw;
            (parser, c_text(parser.problem.cast()), c_text(parser.context.cast()))
        };
        let offset = match parser.error {
            sys::YAML_READER_ERROR => parser.problem_offset,
            _ => parser.problem_mark.index,
        };
        let began = parser.context_mark.index as usize + self.skipped;
        Box::new(Problem {
            message: message.unwrap_or_default().to_string(),
            offset: offset as usize + self.skipped,
            context: context.map(|context| (context.to_string(), began)),
        })
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `raw` is initialised, came from a box of this layout and is not used again.
        unsafe {
            sys::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<sys::yaml_parser_t>>()));
        }
    }
}

/// # Safety
/// `text` is null or ends in a zero byte.
unsafe fn c_text(text: *const u8) -> Option<Str> {
    // SAFETY: the caller's promise.
    (!text.is_null())
        .then(|| unsafe { CStr::from_ptr(text.cast::<c_char>()) }.to_string_lossy().as_ref().into())
}

/// Gives nothing for the start of the stream.
///
/// # Safety
/// `event` came from libyaml's parser and has not been freed.
unsafe fn copy(event: &sys::yaml_event_t, skipped: usize) -> Option<Event> {
    let data = &event.data;
    // SAFETY: each arm reads the member of the union that the type of the event names. libyaml
    // checks its input and its escapes, so a scalar is UTF-8, and its pointer is never null.
    let (kind, anchor, tag) = unsafe {
        match event.type_ {
            sys::YAML_SCALAR_EVENT => {
                let scalar = &data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let kind = Kind::Scalar {
                    text: std::str::from_utf8_unchecked(bytes).into(),
                    untyped: scalar.plain_implicit,
                    double_quoted: scalar.style == sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
                };
                (kind, c_text(scalar.anchor), c_text(scalar.tag))
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                let list = &data.sequence_start;
                (Kind::ListStart, c_text(list.anchor), c_text(list.tag))
            }
            sys::YAML_MAPPING_START_EVENT => {
                let map = &data.mapping_start;
                (Kind::MapStart, c_text(map.anchor), c_text(map.tag))
            }
            sys::YAML_SEQUENCE_END_EVENT | sys::YAML_MAPPING_END_EVENT => (Kind::End, None, None),
            sys::YAML_ALIAS_EVENT => {
                (Kind::Alias(c_text(data.alias.anchor).unwrap_or_default()), None, None)
            }
            sys::YAML_STREAM_START_EVENT => return None,
            sys::YAML_DOCUMENT_START_EVENT => (Kind::DocumentStart, None, None),
            sys::YAML_DOCUMENT_END_EVENT => (Kind::DocumentEnd, None, None),
            _ => (Kind::StreamEnd, None, None),
        }
    };
    let span = event.start_mark.index as usize + skipped..event.end_mark.index as usize + skipped;
    Some(Event { kind, anchor, tag, span })
}
