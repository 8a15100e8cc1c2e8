//! A release that scripts/release.sh has written, and a web server for it.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::{fs, thread};

use super::{plugin_checkout, stand_in_for_cargo};
use crate::support::{Outcome, World};

pub const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));

pub struct Release<'w> {
    world: &'w World,
    pub checkout: PathBuf,
    pub dir: PathBuf,
    pub archive: PathBuf,
}

impl<'w> Release<'w> {
    pub fn new(world: &'w World) -> Release<'w> {
        let (checkout, dir) = (plugin_checkout(world, "my plugin"), world.root.join("my archives"));
        world.write(checkout.join("src/lib.rs"), "// first\n");
        let mut release = Release { world, checkout, dir, archive: PathBuf::new() };
        release.commit();
        release.archive = release.publish("").ok().into();
        release
    }

    /// Runs scripts/release.sh. `in_cargo` is shell code for the stand-in for cargo.
    pub fn publish(&self, in_cargo: &str) -> Outcome {
        stand_in_for_cargo(self.world, in_cargo);
        self.script("release.sh", &["--tag", TAG, self.dir.to_str().unwrap()])
    }

    pub fn script(&self, name: &str, args: &[&str]) -> Outcome {
        self.world.run(self.checkout.join("scripts").join(name).to_str().unwrap(), args)
    }

    pub fn git(&self, args: &[&str]) -> String {
        self.world.git(&[&["-C", self.checkout.to_str().unwrap()], args].concat())
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message=change"]);
    }

    pub fn file_url(&self) -> String {
        format!("file://{}", self.dir.display())
    }

    /// Starts a server, and returns its host and port. The first directory of a path chooses how it answers.
    pub fn serve(&self) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, dir) = (listener.local_addr().unwrap().to_string(), self.dir.clone());
        thread::spawn(move || listener.incoming().for_each(|stream| answer(&stream.unwrap(), &dir)));
        address
    }
}

fn answer(mut stream: &TcpStream, dir: &Path) {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let request: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
    let (place, name) = request[0].split(' ').nth(1).unwrap().rsplit_once('/').unwrap();
    let mut body = fs::read(dir.join(name)).unwrap_or_default();
    let length = body.len();
    let status = match place {
        "/whole" => "200 OK".to_owned(),
        "/cut" => {
            body.truncate(length / 2);
            "200 OK".to_owned()
        }
        "/busy" => "503 Service Unavailable".to_owned(),
        // This reads until the client gives up.
        "/hung" => return lines.for_each(drop),
        // GitHub, too, answers with a redirect.
        _ if place == format!("/me/crank/releases/download/{TAG}") => {
            format!("302 Found\r\nLocation: /whole/{name}")
        }
        _ => "404 Not Found".to_owned(),
    };
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    // A client may hang up as soon as it has read a failing status.
    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
}
