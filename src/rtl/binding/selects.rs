//! Between the selects after a variable's name, such as `[2].slot[3:0]`, and the bits that they stand for.

use std::fmt::Write;

use crate::rtl::model::{Model, Type, TypeId, TypeShape, Variable};

/// Some of the bits of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Selection {
    pub variable: Variable,
    pub low: u64,
    pub width: u64,
    /// It is `None` for a slice, which is an unsigned vector.
    pub ty: Option<TypeId>,
}

/// The numbers by which a value can be indexed.
#[derive(Clone, Copy)]
pub struct Dimension {
    pub left: i64,
    pub right: i64,
    /// The width of one element.
    pub stride: u64,
}

impl Dimension {
    /// The lowest bit and the width of `3`, `7:4`, `4+:4` or `7-:4`. The error is a clause.
    pub fn bits(self, select: &str) -> Result<(u64, u64), String> {
        let number = |text: &str| {
            text.trim().parse::<i32>().map(i64::from).map_err(|_| format!("[{select}] must hold decimal numbers"))
        };
        let (first, last) = match select.split_once(':') {
            None => (number(select)?, number(select)?),
            Some((base, count)) if let Some(start) = base.strip_suffix(['+', '-']) => {
                let (start, reach) = (number(start)?, number(count)? - 1);
                let (least, most) = if base.ends_with('+') { (start, start + reach) } else { (start - reach, start) };
                if self.left < self.right { (least, most) } else { (most, least) }
            }
            Some((first, last)) => (number(first)?, number(last)?),
        };
        match (self.position(first), self.position(last)) {
            (Some(high), Some(low)) if low <= high => Ok((low * self.stride, (high - low + 1) * self.stride)),
            (Some(_), Some(_)) => Err(format!("[{select}] runs the other way than [{}:{}]", self.left, self.right)),
            _ => Err(format!("[{select}] is outside [{}:{}]", self.left, self.right)),
        }
    }

    /// How many elements lie to the right of `index`.
    fn position(self, index: i64) -> Option<u64> {
        (self.left.min(self.right)..=self.left.max(self.right)).contains(&index).then(|| index.abs_diff(self.right))
    }

    fn index(self, position: u64) -> i64 {
        self.right + position as i64 * if self.left < self.right { -1 } else { 1 }
    }

    /// The outermost dimension of a type, and the type of its elements if the model has one.
    fn of(model: &Model, ty: &Type) -> Option<(Dimension, Option<TypeId>)> {
        match ty.shape {
            TypeShape::Array { element, left, right, .. } => Some((
                Dimension { left: left.into(), right: right.into(), stride: model.ty(element).width },
                Some(element),
            )),
            TypeShape::Enum { base, .. } => Dimension::of(model, model.ty(base)),
            TypeShape::Bit | TypeShape::Struct { is_packed: true, .. } => {
                Some((Dimension { left: ty.width as i64 - 1, right: 0, stride: 1 }, None))
            }
            _ => None,
        }
    }
}

impl Selection {
    pub fn whole(model: &Model, variable: Variable) -> Selection {
        Selection { variable, low: 0, width: model.type_of(variable).width, ty: Some(model.var(variable).ty) }
    }

    /// Applies indices, slices and fields. The error is a clause.
    pub fn narrowed(mut self, model: &Model, mut selects: &str) -> Result<Selection, String> {
        while !selects.is_empty() {
            let ty = model.ty(self.ty.ok_or_else(|| format!("{selects} cannot follow a slice"))?);
            let (low, width, inner, rest) = if let Some(index) = selects.strip_prefix('[') {
                let (index, rest) = index.split_once(']').ok_or("a bracket is not closed")?;
                let (dimension, element) = Dimension::of(model, ty).ok_or_else(|| format!("it has no [{index}]"))?;
                let (low, width) = dimension.bits(index)?;
                (low, width, element.filter(|_| !index.contains(':')), rest)
            } else {
                let name = selects.strip_prefix('.').ok_or_else(|| format!("{selects} is no index and no field"))?;
                let (name, rest) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
                let TypeShape::Struct { fields, .. } = &ty.shape else {
                    return Err(format!("it is no struct, so it has no field {name}"));
                };
                let field = fields.iter().find(|field| field.name == name).ok_or_else(|| {
                    let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
                    format!("it has no field {name}; its fields are {}", names.join(", "))
                })?;
                (field.low, model.ty(field.ty).width, Some(field.ty), rest)
            };
            (self.low, self.width, self.ty, selects) = (self.low + low, width, inner, rest);
        }
        Ok(self)
    }

    /// The word of an array of several dimensions that Icarus gives this number. It counts all the words in one row,
    /// and each dimension from its least index.
    pub(super) fn nth_word(mut self, model: &Model, mut number: u64) -> Option<Selection> {
        let mut word = model.ty(self.ty?);
        while let TypeShape::Array { element, is_packed: false, .. } = word.shape {
            word = model.ty(element);
        }
        while let TypeShape::Array { element, left, right, is_packed: false } = model.ty(self.ty?).shape {
            let words = model.ty(element).width.checked_div(word.width)?;
            let index = i64::from(left.min(right)).checked_add_unsigned(number / words)?;
            (self, number) = (self.narrowed(model, &format!("[{index}]")).ok()?, number % words);
        }
        Some(self)
    }
}

/// The selects for these bits of a value of type `ty`. Bits that no select covers exactly get the nearest that has them.
/// The type that they lead to comes with them, unless they end in a slice.
pub fn spelled(model: &Model, mut id: TypeId, mut low: u64, width: u64) -> (String, Option<TypeId>) {
    let mut text = String::new();
    while (1..model.ty(id).width).contains(&width) {
        let ty = model.ty(id);
        if let TypeShape::Struct { fields, .. } = &ty.shape
            && let Some(field) = fields.iter().find(|it| it.low <= low && low + width <= it.low + model.ty(it.ty).width)
        {
            _ = write!(text, ".{}", field.name);
            (low, id) = (low - field.low, field.ty);
            continue;
        }
        let Some((dimension, element)) = Dimension::of(model, ty) else { break };
        let (first, last) = ((low + width - 1) / dimension.stride, low / dimension.stride);
        if first != last {
            _ = write!(text, "[{}:{}]", dimension.index(first), dimension.index(last));
            break;
        }
        _ = write!(text, "[{}]", dimension.index(first));
        let Some(element) = element else { break };
        (low, id) = (low % dimension.stride, element);
    }
    (text, (model.ty(id).width == width).then_some(id))
}
