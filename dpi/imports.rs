//! Points the simulator's calls of a library function at a function of the plug-in's.
//!
//! No simulator has a hook for the files that a testbench opens, and a plug-in that is loaded late cannot replace a
//! symbol by exporting it. So this rewrites the addresses that the dynamic linker gave the loaded ELF objects.

#![allow(unsafe_code, reason = "it reads and writes the dynamic linker's tables")]

use std::ffi::{CStr, c_char, c_void};

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const PT_GNU_RELRO: u32 = 0x6474_e552;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
/// The tags of the address and of the size of the two tables of relocations, `DT_JMPREL` and `DT_RELA`.
const RELOCATION_TABLES: [(i64, i64); 2] = [(23, 2), (7, 8)];
/// `GLOB_DAT` and `JUMP_SLOT`, the relocations that hold a function's address.
const ADDRESS_KINDS: [u32; 2] = if cfg!(target_arch = "aarch64") { [1025, 1026] } else { [6, 7] };
const READ: i32 = 1;
const WRITE: i32 = 2;

/// The name of a function, and what is to be called in its place.
pub type Replacement = (&'static CStr, *const ());

/// The start of `dl_phdr_info`.
#[repr(C)]
struct Object {
    base: usize,
    name: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    physical_address: usize,
    file_size: usize,
    size: usize,
    alignment: usize,
}

/// `Elf64_Rela`.
#[repr(C)]
struct Relocation {
    address: usize,
    info: u64,
    addend: i64,
}

/// `Elf64_Sym`.
#[repr(C)]
struct Symbol {
    name: u32,
    rest: [u32; 5],
}

unsafe extern "C" {
    fn dl_iterate_phdr(visit: extern "C" fn(&Object, usize, *const c_void) -> i32, data: *const c_void) -> i32;
    fn mprotect(page: *mut c_void, length: usize, protection: i32) -> i32;
    safe fn getpagesize() -> i32;
}

/// Applies to every object that is loaded by now, except the plug-in, whose own calls still reach the real functions.
///
/// # Safety
/// Each replacement has the signature of the function that it stands for.
pub unsafe fn replace(replacements: &[Replacement]) {
    extern "C" fn visit(object: &Object, _: usize, data: *const c_void) -> i32 {
        // SAFETY: the dynamic linker describes an object that stays loaded during the call, and the data is what is
        // given below.
        unsafe { replace_in(object, *data.cast::<&[Replacement]>()) };
        0
    }
    if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        // SAFETY: `visit` takes the data as it is given here.
        unsafe { dl_iterate_phdr(visit, (&raw const replacements).cast()) };
    }
}

unsafe fn replace_in(object: &Object, replacements: &[Replacement]) -> Option<()> {
    // SAFETY: the object has this many program headers.
    let segments = unsafe { std::slice::from_raw_parts(object.segments, object.segment_count.into()) };
    let ranges = |kind| {
        let own = segments.iter().filter(move |segment| segment.kind == kind);
        own.map(|segment| object.base + segment.address..object.base + segment.address + segment.size)
    };
    if ranges(PT_LOAD).any(|range| range.contains(&(replace_in as *const () as usize))) {
        return None;
    }
    let dynamic = ranges(PT_DYNAMIC).next()?;
    // SAFETY: that segment is an array of tags and values.
    let entries = unsafe { std::slice::from_raw_parts(dynamic.start as *const (i64, usize), dynamic.len() / 16) };
    let value = |tag| entries.iter().take_while(|entry| entry.0 != 0).find(|entry| entry.0 == tag).map(|entry| entry.1);
    // The dynamic linker makes these absolute in most objects, but not in all.
    let address = |tag| value(tag).map(|value| if value < object.base { value + object.base } else { value });
    let (names, symbols) = (address(DT_STRTAB)? as *const c_char, address(DT_SYMTAB)? as *const Symbol);
    let page_size = getpagesize() as usize;
    for (table, size) in RELOCATION_TABLES.into_iter().filter_map(|(table, size)| address(table).zip(value(size))) {
        // SAFETY: the dynamic section gives the table's place and size.
        let table = unsafe { std::slice::from_raw_parts(table as *const Relocation, size / size_of::<Relocation>()) };
        for relocation in table.iter().filter(|relocation| ADDRESS_KINDS.contains(&(relocation.info as u32))) {
            // SAFETY: such a relocation names a symbol of the table, and a symbol's name ends in NUL.
            let name =
                unsafe { CStr::from_ptr(names.add((*symbols.add((relocation.info >> 32) as usize)).name as usize)) };
            let Some(&(_, replacement)) = replacements.iter().find(|(wanted, _)| *wanted == name) else { continue };
            let slot = object.base + relocation.address;
            let page = slot - slot % page_size;
            let is_read_only = ranges(PT_GNU_RELRO).any(|range| range.contains(&slot) && page + page_size <= range.end);
            // SAFETY: the slot holds the address of a function of the replacement's signature, and is made writable.
            unsafe {
                if !is_read_only {
                    (slot as *mut *const ()).write(replacement);
                } else if mprotect(page as *mut c_void, page_size, READ | WRITE) == 0 {
                    (slot as *mut *const ()).write(replacement);
                    mprotect(page as *mut c_void, page_size, READ);
                }
            }
        }
    }
    Some(())
}
