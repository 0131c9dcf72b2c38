//! The design as one typed line: source files, and the options that a command or a simulator takes for them.

use std::path::{Path, PathBuf};

use globset::Glob;

use crate::replay::shrink::GoodBuild;
use crate::rtl::DesignOptions;

/// The line that [`parse_design`] reads back.
pub fn design_text(design: &DesignOptions) -> String {
    let arguments = design.arguments();
    let words: Vec<_> = arguments.iter().filter(|word| *word != "--rtl").map(|word| word.to_string_lossy()).collect();
    shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default()
}

/// Lists the folder of each name that is a glob.
pub fn parse_design(typed: &str) -> Result<DesignOptions, String> {
    let (mut design, undefines) = parse(typed)?;
    design.defines.retain(|define| !undefines.iter().any(|name| define.split('=').next() == Some(name)));
    Ok(design)
}

/// The line has only what differs from the failing build.
pub fn parse_good_build(typed: &str) -> Result<GoodBuild, String> {
    match parse(typed)? {
        (DesignOptions { rtl, file_lists, include_folders, defines, params, module: None, dut: None }, undefines) => {
            Ok(GoodBuild { rtl, file_lists, include_folders, defines, undefines, params })
        }
        _ => Err("the good build has the same --module and --dut".to_owned()),
    }
}

/// Also gives the macros that `-U` names.
fn parse(typed: &str) -> Result<(DesignOptions, Vec<String>), String> {
    let (mut design, mut undefines) = (DesignOptions::default(), Vec::new());
    let mut words = shlex::split(typed).ok_or("a quote is not closed")?.into_iter();
    while let Some(word) = words.next() {
        let plus_option = ["+define+", "+incdir+"].into_iter().find(|option| word.starts_with(option));
        let (option, attached) = match word.split_once('=') {
            _ if let Some(option) = plus_option => word.split_at(option.len()),
            Some(both) if word.starts_with("--") => both,
            _ if word.starts_with("--") => (word.as_str(), ""),
            _ if word.starts_with('-') => word.split_at_checked(2).unwrap_or((&word, "")),
            _ if word.ends_with(".f") => ("-f", word.as_str()),
            _ => ("--rtl", word.as_str()),
        };
        let mut value = || match attached {
            "" => words.next().ok_or(format!("{word} needs a value")),
            value => Ok(value.to_owned()),
        };
        match option {
            "--rtl" => design.rtl.extend(expand(&value()?)?),
            "-f" | "--file-list" => design.file_lists.push(path(&value()?)),
            "-I" | "--include" => design.include_folders.push(path(&value()?)),
            "+incdir+" => design.include_folders.extend(value()?.split_terminator('+').map(path)),
            "-D" | "--define" => design.defines.push(value()?),
            "+define+" => design.defines.extend(value()?.split_terminator('+').map(str::to_owned)),
            "-U" | "--undefine" => undefines.push(value()?),
            "--param" => design.params.push(value()?),
            "--module" => design.module = Some(value()?),
            "--dut" => design.dut = Some(value()?),
            _ => return Err(format!("{word} is none of -f, -I, -D, -U, --param, --module and --dut")),
        }
    }
    Ok((design, undefines))
}

fn path(word: &str) -> PathBuf {
    word.strip_prefix("~/").zip(std::env::home_dir()).map_or(word.into(), |(rest, home)| home.join(rest))
}

/// In the order of their names, as a shell gives them.
fn expand(word: &str) -> Result<Vec<PathBuf>, String> {
    let whole = path(word);
    if whole.exists() {
        return Ok(vec![whole]);
    }
    let glob = Glob::new(&whole.file_name().unwrap_or_default().to_string_lossy()).map_err(|bad| bad.to_string())?;
    let (matcher, folder) = (glob.compile_matcher(), whole.parent().unwrap_or(&whole));
    let names = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut files: Vec<_> = names.filter(|name| matcher.is_match(name)).map(|name| folder.join(name)).collect();
    files.sort();
    if files.is_empty() { Err(format!("no file is named {word}")) } else { Ok(files) }
}
