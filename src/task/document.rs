//! A task file as text, which can be written back in its own encoding and line ends.

use super::{Problem, frontmatter::Fenced};
use crate::sys::encoding::Encoding;

const MAX_FILE_BYTES: u64 = 1024 * 1024;
/// How much of a file to read: enough to tell that it is too large.
pub const READ_LIMIT: u64 = MAX_FILE_BYTES + 1;

#[derive(Clone, Debug)]
pub struct Document {
    encoding: Encoding,
    pub(super) text: String,
}

impl Document {
    pub fn decode(bytes: &[u8]) -> Result<Document, Problem> {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Problem::whole_file("the file is larger than 1 MiB; move the bulk to another file"));
        }
        let (encoding, text) = Encoding::decode(bytes)
            .map_err(|error| Problem::at(error.line, format!("{}; save the file as UTF-8", error.cause)))?;
        Ok(Document { encoding, text })
    }

    pub fn encode(&self) -> Vec<u8> {
        self.encoding.encode(&self.text)
    }

    pub fn text(&self) -> String {
        self.text.clone()
    }

    /// Returns everything after the frontmatter, byte for byte.
    pub fn body(&self) -> String {
        Fenced::find(&self.text).ok().flatten().map_or(self.text.as_str(), |fenced| fenced.body).to_owned()
    }
}
