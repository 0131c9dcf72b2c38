//! Where the bits of an element, a slice or a field are within their value.

use super::typed::without_enum;
use crate::rtl::model::{Model, SliceKind, Type, TypeShape};

/// Turns the left or base index of one select into an offset.
#[derive(Clone, Copy, Debug)]
pub struct Indexing {
    right: i64,
    is_descending: bool,
    /// The width of one element.
    stride: i64,
    elements: i64,
    selected: i64,
    /// Whether the index is that of the lowest selected bits.
    is_lowest: bool,
}

impl Indexing {
    /// For a select of `width` bits from a value of type `array`.
    pub fn new(model: &Model, array: &Type, kind: SliceKind, width: u64) -> Indexing {
        let (left, right, stride) = match without_enum(model, array).shape {
            TypeShape::Array { element, left, right, .. } => {
                (left.into(), right.into(), model.ty(element).width.max(1) as i64)
            }
            _ => (array.width as i64 - 1, 0, 1),
        };
        let is_descending = left >= right;
        let is_lowest = kind == if is_descending { SliceKind::Upwards } else { SliceKind::Downwards };
        let (elements, selected) = (array.width as i64 / stride, width as i64 / stride);
        Indexing { right, is_descending, stride, elements, selected, is_lowest }
    }

    /// The lowest selected bit, which may be out of range.
    #[inline]
    pub fn offset(self, index: i64) -> i64 {
        let position = if self.is_descending { index - self.right } else { self.right - index };
        let lowest = if self.is_lowest { position } else { position - (self.selected - 1) };
        lowest.clamp(-self.selected, self.elements) * self.stride
    }

    /// How far the offset moves when the index grows by one.
    pub fn step(self) -> i64 {
        if self.is_descending { self.stride } else { -self.stride }
    }
}

/// The lowest bit of a field, if `ty` is a struct or a union.
pub fn field_offset(model: &Model, ty: &Type, field: u32) -> Option<i64> {
    let TypeShape::Struct { fields, .. } = &without_enum(model, ty).shape else { return None };
    Some(fields[field as usize].low as i64)
}
