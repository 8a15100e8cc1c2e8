//! Gives each run ten ports that no other run of this user has, in any repository.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::error::failure;
use crate::run::RunId;
use crate::store::Store;
use crate::sys::{env, files, lock::Lock};

const PORTS_PER_RUN: u16 = 10;
/// The blocks end below 32768, where systems begin to hand out ports by themselves.
const FIRST_PORT: u16 = 20_000;
const BLOCKS: u16 = 1_000;

/// The file of a block. It is never removed: the block is free again once its run has finished and has no shell.
#[derive(Serialize, Deserialize)]
struct Holder {
    store: PathBuf,
    run: RunId,
}

fn is_held(file: &Path) -> bool {
    let Ok(Some(Holder { store, run })) = files::read_json(file) else { return false };
    let has_shell = |store: &Store| store.shells().iter().any(|shell| shell.run == run);
    Store::open(store).is_ok_and(|store| store.is_unfinished(&run) || has_shell(&store))
}

fn is_listened_on(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_err_and(|it| it.kind() == std::io::ErrorKind::AddrInUse)
}

/// Reserves a block for the run, and returns its first port.
pub(super) fn reserve(store: &Store, run: &RunId) -> Result<u16> {
    let dir = env::crank_home()?.join("ports");
    let _lock = Lock::take(&dir.join("lock"))?;
    // Other users of the machine start elsewhere, since their reservations cannot be seen.
    let start =
        dir.as_os_str().as_encoded_bytes().iter().fold(0, |sum, &byte| (sum * 31 + u16::from(byte)) % BLOCKS);
    for block in (start..BLOCKS).chain(0..start) {
        let first = FIRST_PORT + block * PORTS_PER_RUN;
        let file = dir.join(first.to_string());
        if !is_held(&file) && !(first..first + PORTS_PER_RUN).any(is_listened_on) {
            files::write_json(&file, &Holder { store: store.dir().to_owned(), run: run.clone() })?;
            return Ok(first);
        }
    }
    Err(failure(
        format!("all {BLOCKS} port ranges are in use"),
        "land or cancel some of the unfinished tasks",
    ))
}
