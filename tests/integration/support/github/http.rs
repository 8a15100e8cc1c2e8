//! As much HTTP as gh needs: one request on each connection.

use std::{
    io::{BufRead, BufReader, Read, Write},
    os::unix::net::UnixStream,
};

use serde_json::{Value, json};

pub struct Request {
    pub method: String,
    pub host: String,
    /// Without `/repos/acme/widgets`.
    pub path: String,
    pub query: String,
    pub authorization: String,
    pub body: Value,
}

pub fn decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}

fn line(reader: &mut impl BufRead) -> String {
    reader.lines().next().and_then(Result::ok).unwrap_or_default()
}

impl Request {
    pub fn read(stream: &UnixStream) -> Option<Request> {
        let mut reader = BufReader::new(stream);
        let head: Vec<String> =
            std::iter::repeat_with(|| line(&mut reader)).take_while(|it| !it.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let mut words = head.first()?.split(' ');
        let (method, target) = (words.next()?, words.next()?);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut body = vec![0; header("Content-Length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        while header("Transfer-Encoding") == Some("chunked") {
            let size = u64::from_str_radix(&line(&mut reader), 16).ok()?;
            reader.by_ref().take(size).read_to_end(&mut body).ok()?;
            line(&mut reader);
            if size == 0 {
                break;
            }
        }
        Some(Request {
            method: method.to_owned(),
            host: header("Host")?.to_owned(),
            path: path.strip_prefix("/repos/acme/widgets").unwrap_or(path).to_owned(),
            query: query.to_owned(),
            authorization: header("Authorization").unwrap_or_default().to_owned(),
            body: serde_json::from_slice(&body).unwrap_or_default(),
        })
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).map(decoded)
    }

    pub fn text(&self, key: &str) -> String {
        self.body[key].as_str().unwrap_or_default().to_owned()
    }
}

pub struct Response {
    status: u16,
    kind: &'static str,
    headers: String,
    body: String,
}

impl Response {
    pub fn raw(status: u16, body: &str) -> Response {
        let kind = if body.starts_with('<') { "text/html" } else { "application/json" };
        Response { status, kind, headers: String::new(), body: body.to_owned() }
    }

    pub fn text(body: &str) -> Response {
        Response { kind: "text/plain; charset=utf-8", ..Response::raw(200, body) }
    }

    pub fn json(status: u16, body: Value) -> Response {
        Response::raw(status, &body.to_string())
    }

    pub fn ok(body: Value) -> Response {
        Response::json(200, body)
    }

    pub fn refusal(status: u16, message: &str) -> Response {
        Response::json(status, json!({ "message": message }))
    }

    /// The refusal of a fine-grained token that lacks a permission: changesets/action#268.
    pub fn not_accessible() -> Response {
        Response::refusal(403, "Resource not accessible by personal access token")
    }

    pub fn with(mut self, name: &str, value: &str) -> Response {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn send(self, mut stream: UnixStream) {
        let Response { status, kind, headers, body } = self;
        let fixed = format!("Content-Type: {kind}\r\nContent-Length: {}\r\nConnection: close", body.len());
        let _ = write!(stream, "HTTP/1.1 {status} Mock\r\n{headers}{fixed}\r\n\r\n{body}");
    }
}
