//! The man page and the shells' completions.

use crate::help::{commands, words};
use crate::sandbox::Sandbox;

#[test]
fn each_file_has_every_command_and_flag_of_the_help() {
    let dir = Sandbox::new();
    let commands = commands(&dir);
    let helps: String = commands.iter().map(|it| dir.text(&format!("{it} --help"))).collect();
    let flags: Vec<_> = words(&helps).filter(|word| word.starts_with("--")).collect();
    assert!(flags.contains(&"--stdout") && flags.contains(&"--checkpoint"));
    for what in ["man", "bash", "zsh", "fish"] {
        let file = dir.text(&format!("generate {what}"));
        // roff and fish have their own spellings of a flag.
        let file = file.replace(r"\-", "-").replace(r"\fB", " ").replace(" -l ", " -l --");
        let found: Vec<_> = words(&file).collect();
        for word in commands.iter().map(String::as_str).chain(flags.iter().copied()) {
            assert!(found.contains(&word), "{what} lacks {word}");
        }
    }
    assert!(dir.names().is_empty());
}

#[test]
fn the_man_page_has_every_variable_of_the_help() {
    let dir = Sandbox::new();
    let (help, page) = (dir.text("--help"), dir.text("generate man"));
    let (_, section) = page.split_once(".SH ENVIRONMENT").unwrap();
    let variables: Vec<_> = words(&help).filter(|word| word.starts_with("TREX_")).collect();
    assert!(variables.contains(&"TREX_LEVEL"));
    for variable in variables {
        assert!(section.contains(variable), "{variable}");
    }
}

#[test]
fn anything_else_is_refused() {
    let dir = Sandbox::new();
    assert_eq!(dir.trex("generate").fails("man, bash, zsh or fish"), b"");
    assert_eq!(dir.trex("generate csh").fails("csh"), b"");
    assert_eq!(dir.trex("generate man bash").fails("bash"), b"");
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_write_is_an_error_and_a_closed_pipe_is_silent() {
    use std::os::unix::process::ExitStatusExt;

    let dir = Sandbox::new();
    for what in ["man", "bash"] {
        dir.shell(&format!("$TREX generate {what} >/dev/full")).fails("cannot write");
        let (_, writer) = std::io::pipe().unwrap();
        let output = dir.command(&format!("generate {what}")).stdout(writer).output().unwrap();
        assert_eq!((output.status.signal(), &*output.stderr), (Some(13), &b""[..]));
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs zsh and fish, to press Tab in each shell"]
fn tab_completes_commands_flags_and_files() {
    let cases = [
        ("decom", "decompress"),
        ("not", "notes.txt"),
        ("two", "two words"),
        // A file is offered beside the command that starts as it does, so neither is chosen.
        ("sel", "self"),
        ("--std", "--stdout"),
        ("-d not", "notes.txt"),
        ("-8c notes.txt two", "two words"),
        ("-8 notes.txt --sal", "--salvage"),
        ("-o not", "notes.txt"),
        ("-d ben", "ben"),
        ("compress --prior not", "notes.txt"),
        ("list notes.txt two", "two words"),
        ("train not", "notes.txt"),
        ("train notes.txt --ls", "--lstm"),
        ("generate z", "zsh"),
    ];
    let dir = Sandbox::new();
    for name in ["notes.txt", "two words", "selfie"] {
        dir.write(format!("files/{name}"), "");
    }
    for (shell, name) in [("bash", "trex.bash"), ("zsh", "_trex"), ("fish", "trex.fish")] {
        dir.write(name, dir.trex(&format!("generate {shell}")).succeeds());
        let mut zsh = dir.program("zsh");
        zsh.args(["-fc", include_str!("press_tab.zsh"), "press_tab", shell]);
        let output = crate::sandbox::Run::of(zsh.args(cases.map(|case| case.0))).succeeds();
        let output = String::from_utf8(output).unwrap();
        assert_eq!(output.lines().collect::<Vec<_>>(), cases.map(|case| case.1), "{shell}");
    }
}
