//! Data types. Every value of a fixed size is one run of bits, in which the leftmost element or first field is highest.

use serde::{Deserialize, Deserializer};

use super::TypeId;
use crate::base::vector::{Vector, Word};

#[derive(Debug, Deserialize)]
pub struct Type {
    /// All its bits, unpacked dimensions included. It is 0 for [`TypeShape::Other`].
    pub width: u64,
    pub is_signed: bool,
    pub is_four_state: bool,
    pub shape: TypeShape,
}

#[derive(Debug, Deserialize)]
pub enum TypeShape {
    Bit,
    /// A vector, an integer type such as `int`, or an array of a fixed size.
    Array {
        element: TypeId,
        left: i32,
        right: i32,
        is_packed: bool,
    },
    /// A struct or a packed union.
    Struct {
        fields: Vec<Field>,
        is_packed: bool,
    },
    Enum {
        base: TypeId,
        members: Vec<EnumMember>,
    },
    /// Its 64 bits are those of a double, even for a `shortreal`.
    Real,
    /// A type with no fixed size, such as a string, a queue or a class.
    Other,
}

#[derive(Debug, Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: TypeId,
    /// The number of its lowest bit within the struct.
    pub low: u64,
}

#[derive(Debug, Deserialize)]
pub struct EnumMember {
    pub name: String,
    #[serde(deserialize_with = "vector")]
    pub value: Vector,
}

impl Type {
    /// The name of the enum member with this value.
    pub fn label(&self, value: &Vector) -> Option<&str> {
        let TypeShape::Enum { members, .. } = &self.shape else { return None };
        members.iter().find(|member| member.value == *value).map(|member| member.name.as_str())
    }

    /// Whether it is a plain vector of bits, which a waveform holds as one signal.
    pub fn is_packed(&self) -> bool {
        match self.shape {
            TypeShape::Bit | TypeShape::Enum { .. } => true,
            TypeShape::Array { is_packed, .. } | TypeShape::Struct { is_packed, .. } => is_packed,
            TypeShape::Real | TypeShape::Other => false,
        }
    }
}

pub(super) fn vector<'a, D: Deserializer<'a>>(source: D) -> Result<Vector, D::Error> {
    let (width, words) = <(u32, Vec<Word>)>::deserialize(source)?;
    let mut vector = Vector::unknown(width);
    vector.fill_with(|index| words.get(index).copied().unwrap_or_default());
    Ok(vector)
}
