//! Rendered text, and the way back from it to the templates that wrote it.

use std::ops::Range;
use std::sync::Arc;

use salar_data::{Location, Source};

use crate::syntax::ast::Span;

/// The text that a render has written, with its source map.
#[derive(Default)]
pub struct Output {
    pub text: String,
    /// Empty unless the render was asked to trace its output.
    pub map: SourceMap,
    pub(super) is_traced: bool,
    /// After `extends`, a template's own text is dropped.
    pub(super) is_muted: bool,
}

/// A map from rendered text back to the places in templates that wrote it.
#[derive(Default)]
pub struct SourceMap {
    sources: Vec<Arc<Source>>,
    pieces: Vec<Piece>,
}

/// One stretch of the output, with the span of the template that wrote it.
struct Piece {
    offset: u32,
    source: u32,
    span: Span,
    /// Copied from the source byte for byte, rather than computed there.
    is_literal: bool,
}

impl Output {
    pub(super) fn traced() -> Self {
        Self { is_traced: true, ..Self::default() }
    }

    /// Notes where the text that is written next comes from.
    pub(super) fn mark(&mut self, source: &Arc<Source>, span: Span, is_literal: bool) {
        if !self.is_traced {
            return;
        }
        let SourceMap { sources, pieces } = &mut self.map;
        let known = sources.iter().rposition(|known| Arc::ptr_eq(known, source));
        let source = known.unwrap_or_else(|| {
            sources.push(source.clone());
            sources.len() - 1
        }) as u32;
        let offset = self.text.len() as u32;
        pieces.pop_if(|last| last.offset == offset);
        pieces.push(Piece { offset, source, span, is_literal });
    }
}

impl SourceMap {
    /// Returns the place in a template that wrote these bytes of the output.
    pub fn locate(&self, output: Range<usize>) -> Option<Location> {
        let after = self.pieces.partition_point(|piece| piece.offset as usize <= output.start);
        let piece = self.pieces.get(after.checked_sub(1)?)?;
        let mut span = piece.span.range();
        if piece.is_literal {
            span.start = span.end.min(span.start + (output.start - piece.offset as usize));
            span.end = span.end.min(span.start + output.len());
        }
        Some(Location::new(self.sources.get(piece.source as usize)?, span))
    }

    /// Gives back spare memory, for a map that is kept long.
    pub fn shrink_to_fit(&mut self) {
        self.pieces.shrink_to_fit();
    }
}
