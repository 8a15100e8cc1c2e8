use std::fs;

use super::*;
use crate::config::init::add_missing;
use crate::error::describe;

const CLEAN: &str = "# café\ncheck = \"\"\"\nmake\nmake test\"\"\"\n\n[limits]\nwedge = \"5m\"\n";

fn read_bytes(bytes: &[u8]) -> Result<Table> {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(FILE_NAME), bytes).unwrap();
    read(&dir.path().join(FILE_NAME))
}

fn ways_to_save() -> impl Iterator<Item = (Encoding, &'static str)> {
    [Encoding::Utf8, Encoding::Utf8WithBom, Encoding::Utf16Little, Encoding::Utf16Big]
        .into_iter()
        .flat_map(|encoding| ["\n", "\r\n", "\r"].map(|end| (encoding, end)))
}

#[test]
fn every_encoding_and_line_end_reads_like_the_clean_file() {
    let clean = read_bytes(CLEAN.as_bytes()).unwrap();
    assert_eq!(clean["check"].as_str(), Some("make\nmake test"));
    for (encoding, end) in ways_to_save() {
        assert_eq!(read_bytes(&encoding.encode(&CLEAN.replace('\n', end))).unwrap(), clean);
    }
    assert_eq!(read_bytes(format!("\n \t{}", CLEAN.trim_end()).as_bytes()).unwrap(), clean);
}

#[test]
fn init_adds_its_keys_in_the_encoding_and_line_ends_of_the_file() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join(FILE_NAME);
    for (encoding, end) in ways_to_save() {
        let old = format!("# café{end}check = 'make'{end}");
        fs::write(&path, encoding.encode(&old)).unwrap();
        add_missing(&path, &[("base", "main")]).unwrap();
        assert_eq!(fs::read(&path).unwrap(), encoding.encode(&format!("{old}base = \"main\"{end}")));
    }
}

#[test]
fn a_slip_is_refused_with_its_line_and_its_fix() {
    let cases: [(&[u8], &str); 15] = [
        ("\ncheck = “make”".as_bytes(), "curly quotes"),
        ("\ncheck\u{a0}= \"make\"".as_bytes(), "no-break space"),
        (b"\ncheck = \"caf\xe9\"", "not UTF-8"),
        (b"\n```toml\n```", "code fence"),
        (b"[limits]\nmax_nudges = \"4\"", "without quotes"),
        (b"\ncheck: make", "this is TOML"),
        (b"\ncheck = make test", "in quotes"),
        (b"[limits]\nwedge = 10m", "in quotes"),
        (b"[limits]\nwedge = 10", "with its unit"),
        (b"\ncheck = \"C:\\Users\\make\"", "single quotes"),
        (b"\nCheck = \"make\"", "lower case"),
        (b"\nchek = \"make\"", "unknown key `chek`"),
        (b"[limits]\ncheck = \"make test\"", "move it to the top"),
        (b"[land]\r\nsetup = \"make\"\r\n", "move it to the top"),
        (b"check = \"a\"\ncheck = \"b\"", "duplicate"),
    ];
    for (bytes, fix) in cases {
        let message = describe(&read_bytes(bytes).unwrap_err());
        assert!(message.contains("config.toml: line 2: ") && message.contains(fix), "{message}");
    }
}

#[test]
fn a_config_that_would_be_passed_over_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join(FILE_NAME);
    let refusal = || describe(&read(&path).unwrap_err());
    assert_eq!(read(&path).unwrap(), Table::new());
    std::os::unix::fs::symlink("gone", &path).unwrap();
    assert!(refusal().contains("a broken link"));
    fs::remove_file(&path).unwrap();
    fs::write(dir.path().join("config.toml.txt"), CLEAN).unwrap();
    assert!(refusal().contains("config.toml.txt"));
    fs::File::create(&path).unwrap().set_len(1 << 36).unwrap();
    assert!(refusal().contains("larger than 1 MiB"));
}
