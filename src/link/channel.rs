//! Frames on a byte stream: a kind, a length in four bytes, and that many bytes. Each kind has a size limit.

use std::io::{self, Read, Seek, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{fs::File, marker::PhantomData, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use serde::{Serialize, de::DeserializeOwned};

const MESSAGE: u8 = b'M';
const TERMINAL: u8 = b'T';
/// A piece of the file that comes with the next message.
const CHUNK: u8 = b'C';
const TICK: u8 = b'K';

pub const CHUNK_BYTES: usize = 32 * 1024;
/// A prompt can hold a whole task file and a diff.
pub const MAX_MESSAGE_BYTES: usize = 8 * 1024 * 1024;
/// A job that prints faster than the link carries waits, once this many chunks are unsent.
const UNSENT_CHUNKS: usize = 8;

pub enum Received<M> {
    Message(M, Option<File>),
    /// A job's output, or keys for it.
    Terminal(Vec<u8>),
    Tick(u64),
    /// A piece of a file has come, which shows that the link is alive.
    Progress,
}

pub struct Reader<R> {
    input: R,
    file: Option<File>,
    max_file_bytes: u64,
}

impl<R: Read> Reader<R> {
    pub fn new(input: R, max_file_bytes: u64) -> Reader<R> {
        Reader { input, file: None, max_file_bytes }
    }

    pub fn read<M: DeserializeOwned>(&mut self) -> Result<Received<M>> {
        let mut head = [0; 5];
        self.input.read_exact(&mut head).ok().context("the connection closed")?;
        let [kind, length @ ..] = head;
        let length = u32::from_be_bytes(length) as usize;
        let limit = match kind {
            MESSAGE => MAX_MESSAGE_BYTES,
            TERMINAL | CHUNK | TICK => CHUNK_BYTES,
            _ => bail!("the connection carried data that is not from crank"),
        };
        ensure!(length <= limit, "a frame has {length} bytes, and the limit is {limit}");
        let mut bytes = vec![0; length];
        self.input.read_exact(&mut bytes).ok().context("the connection closed")?;
        Ok(match kind {
            MESSAGE => {
                // The parser's error could quote a variable's value.
                let message = serde_json::from_slice(&bytes).ok().context("a message cannot be read")?;
                let mut file = self.file.take();
                file.as_mut().map(File::rewind).transpose()?;
                Received::Message(message, file)
            }
            TERMINAL => Received::Terminal(bytes),
            TICK => Received::Tick(u64::from_be_bytes(
                bytes.try_into().ok().context("a heartbeat cannot be read")?,
            )),
            _ => {
                let mut file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
                file.write_all(&bytes)?;
                let limit = self.max_file_bytes;
                ensure!(
                    file.stream_position()? <= limit,
                    "a snapshot or a transcript is over {} MiB",
                    limit >> 20
                );
                self.file = Some(file);
                Received::Progress
            }
        })
    }
}

enum Outgoing {
    Message(Vec<u8>, Option<Box<dyn Read + Send>>),
    Terminal(Vec<u8>),
    Tick,
    /// Answered once all before it is written.
    Flush(mpsc::Sender<()>),
    Close,
}

/// Queues frames for a [`Writer`]. Only a job's own bytes ever wait, so a cut link holds nothing else up.
pub struct Sender<M> {
    queue: mpsc::Sender<Outgoing>,
    unsent: SyncSender<()>,
    /// The tick to send before any other frame, or 0.
    tick: Arc<AtomicU64>,
    message: PhantomData<fn(M)>,
}

impl<M> Clone for Sender<M> {
    fn clone(&self) -> Sender<M> {
        let Sender { queue, unsent, tick, message } = self;
        Sender { queue: queue.clone(), unsent: unsent.clone(), tick: tick.clone(), message: *message }
    }
}

pub struct Writer {
    queue: Receiver<Outgoing>,
    unsent: Receiver<()>,
    tick: Arc<AtomicU64>,
}

pub fn open<M>() -> (Sender<M>, Writer) {
    let ((queue, queued), (unsent, sent)) = (mpsc::channel(), mpsc::sync_channel(UNSENT_CHUNKS));
    let tick = Arc::<AtomicU64>::default();
    (
        Sender { queue, unsent, tick: tick.clone(), message: PhantomData },
        Writer { queue: queued, unsent: sent, tick },
    )
}

/// A failure to send is ignored: the reader at this end finds out that the link is gone.
impl<M: Serialize> Sender<M> {
    pub fn send(&self, message: &M) {
        let _ = self.queue.send(Outgoing::Message(serde_json::to_vec(message).unwrap_or_default(), None));
    }

    pub fn send_with(&self, message: &M, file: impl Read + Send + 'static) {
        let _ = self
            .queue
            .send(Outgoing::Message(serde_json::to_vec(message).unwrap_or_default(), Some(Box::new(file))));
    }

    /// Sends what `stream` gives, until that ends. It is dropped while `is_wanted` says no.
    pub fn relay(&self, mut stream: impl Read, is_wanted: impl Fn() -> bool) {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            match stream.read(&mut buffer) {
                Ok(length @ 1..) if is_wanted() && self.unsent.send(()).is_ok() => {
                    let _ = self.queue.send(Outgoing::Terminal(buffer[..length].to_vec()));
                }
                Ok(1..) => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    }

    /// Sends a tick ahead of what is queued, so that a large file costs no lease. It must not be 0.
    pub fn tick(&self, tick: u64) {
        self.tick.store(tick, Ordering::SeqCst);
        let _ = self.queue.send(Outgoing::Tick);
    }

    /// Returns what is answered, or dropped, once nothing that is queued now remains.
    pub fn flush(&self) -> Receiver<()> {
        let (sender, flushed) = mpsc::channel();
        let _ = self.queue.send(Outgoing::Flush(sender));
        flushed
    }

    pub fn close(&self) {
        let _ = self.queue.send(Outgoing::Close);
    }
}

fn write_frame(output: &mut impl Write, kind: u8, bytes: &[u8]) -> io::Result<()> {
    let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
    output.write_all(&[&[kind][..], &length.to_be_bytes(), bytes].concat())?;
    output.flush()
}

impl Writer {
    fn write_tick(&self, output: &mut impl Write) -> io::Result<()> {
        match self.tick.swap(0, Ordering::SeqCst) {
            0 => Ok(()),
            tick => write_frame(output, TICK, &tick.to_be_bytes()),
        }
    }

    fn write_file(&self, output: &mut impl Write, mut file: impl Read) -> io::Result<()> {
        let mut chunk = Vec::new();
        // An empty chunk is sent too, since an empty file is still a file.
        loop {
            chunk.clear();
            file.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
            write_frame(output, CHUNK, &chunk)?;
            self.write_tick(output)?;
            if chunk.len() < CHUNK_BYTES {
                return Ok(());
            }
        }
    }

    /// Writes frames until it is told to close, or cannot.
    pub fn run(self, mut output: impl Write) -> io::Result<()> {
        for outgoing in &self.queue {
            self.write_tick(&mut output)?;
            match outgoing {
                Outgoing::Message(bytes, file) => {
                    file.map(|file| self.write_file(&mut output, file)).transpose()?;
                    write_frame(&mut output, MESSAGE, &bytes)?;
                }
                Outgoing::Terminal(bytes) => {
                    write_frame(&mut output, TERMINAL, &bytes)?;
                    let _ = self.unsent.try_recv();
                }
                Outgoing::Tick => {}
                Outgoing::Flush(flushed) => drop(flushed.send(())),
                Outgoing::Close => break,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns each frame in a word, and then why no more came.
    fn read_all(stream: &[u8], max_file_bytes: u64) -> String {
        let mut reader = Reader::new(stream, max_file_bytes);
        let mut words = Vec::new();
        loop {
            words.push(match reader.read::<String>() {
                Ok(Received::Message(text, None)) => text,
                Ok(Received::Message(text, Some(file))) => {
                    format!("{text}+{}", file.metadata().unwrap().len())
                }
                Ok(Received::Terminal(bytes)) => String::from_utf8(bytes).unwrap(),
                Ok(Received::Tick(tick)) => tick.to_string(),
                Ok(Received::Progress) => continue,
                Err(error) => return format!("{} {error}", words.join(" ")),
            });
        }
    }

    #[test]
    fn a_tick_overtakes_and_all_else_keeps_its_order() {
        let (sender, writer) = open::<&str>();
        sender.send_with(&"pack", io::repeat(0).take(3 * CHUNK_BYTES as u64));
        sender.relay(&b"keys"[..], || true);
        sender.send_with(&"empty", io::empty());
        sender.send(&"report");
        sender.tick(7);
        sender.close();
        let mut stream = Vec::new();
        writer.run(&mut stream).unwrap();
        assert_eq!(read_all(&stream, u64::MAX), "7 pack+98304 keys empty+0 report the connection closed");
        assert_eq!(read_all(&stream, 40_000), "7 a snapshot or a transcript is over 0 MiB");
    }

    #[test]
    fn a_frame_that_is_too_large_or_malformed_ends_the_link() {
        let rows: [(&[u8], &str); 6] = [
            (b"M\xff\xff\xff\xff", "the limit is 8388608"),
            (b"T\x00\x01\x00\x00", "the limit is 32768"),
            (b"pod deleted", "not from crank"),
            (b"M\0\0\0\x01{", "a message cannot be read"),
            (b"K\0\0\0\x01x", "a heartbeat cannot be read"),
            (b"M\0\0\0\x09\"cut", "the connection closed"),
        ];
        for (stream, expected) in rows {
            assert!(read_all(stream, 0).ends_with(expected), "{}", read_all(stream, 0));
        }
    }
}
