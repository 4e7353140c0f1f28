//! The file of a recording: a magic number, a version (4 bytes), and records that can be read up to any cut.
//!
//! A record is its length (4 bytes), a CRC-32 of that length, its postcard bytes, and a CRC-32 of those that goes on from the
//! record before. So a damaged length is not taken for a cut, and a missing record is noticed. Numbers are little-endian.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::Duration;

use ecs_core::{Error, ErrorKind, Result, Time};
use serde::{Deserialize, Serialize};

const MAGIC: &[u8; 8] = b"\x89ECSplay";
const VERSION: u32 = 1;
/// The fixed steps of one frame, as for a save.
const MOST_STEPS: u64 = 1 << 24;
const HEAD: usize = MAGIC.len() + 4;

/// The settings of the game's time that a host can change.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Clock {
    delta: Duration,
    fixed_delta: Duration,
    max_catch_up: Duration,
    scale: f32,
    is_paused: bool,
}

impl Clock {
    pub(super) fn of(time: Time) -> Self {
        let (delta, fixed_delta, max_catch_up) = (time.unscaled_delta(), time.fixed_delta(), time.max_catch_up());
        Self { delta, fixed_delta, max_catch_up, scale: time.scale(), is_paused: time.is_paused() }
    }

    fn is_valid(self) -> bool {
        (0.0..=1e6).contains(&self.scale) && Time::FIXED_DELTAS.contains(&self.fixed_delta)
    }

    pub(super) fn set(self, time: &mut Time) {
        time.set_delta(self.delta);
        time.set_fixed_delta(self.fixed_delta);
        time.set_max_catch_up(self.max_catch_up);
        time.set_scale(self.scale);
        time.set_paused(self.is_paused);
    }
}

/// Fails if the next frame would seem to hang. A `Clock` alone cannot tell, for it lacks the backlog.
pub(super) fn check_steps(time: Time) -> Result<(), String> {
    let due = time.due_steps();
    match due <= MOST_STEPS {
        true => Ok(()),
        false => Err(format!("frame {} would take {due} fixed steps, and the limit is {MOST_STEPS}", time.frame() + 1)),
    }
}

/// An input's place among the names in the first record.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct InputIndex(pub(super) usize);

/// What the host has done before one frame.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FrameInput {
    /// `None` if it is as the last frame has left it.
    pub(super) clock: Option<Clock>,
    pub(super) inputs: Vec<(InputIndex, Vec<u8>)>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Record<'a> {
    Start {
        inputs: Vec<String>,
        save: &'a [u8],
        checksum: u64,
    },
    /// It is written before its frame runs, so the frame of a crash is in the file.
    Frame(FrameInput),
    /// The latest frame has returned an error.
    Failed,
    /// Of the world after the latest frame.
    Checksum(u64),
    End,
    /// Takes the place of the last frame's checksum if the host has written inputs since: those, and the checksum with them.
    LastInput(FrameInput, u64),
}

fn crc(before: u32, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(before);
    hasher.update(bytes);
    hasher.finalize()
}

pub(super) struct Writer<W> {
    pub(super) sink: W,
    crc: u32,
    /// What is to be written next.
    bytes: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub(super) fn new(sink: W) -> Self {
        Self { sink, crc: 0, bytes: [&MAGIC[..], &VERSION.to_le_bytes()].concat() }
    }

    /// Hands the sink the whole record at once.
    pub(super) fn write(&mut self, record: &Record<'_>) -> io::Result<()> {
        let (start, mut bytes) = (self.bytes.len(), std::mem::take(&mut self.bytes));
        bytes.extend([0; 8]);
        let mut bytes = postcard::to_extend(record, bytes).map_err(io::Error::other)?;
        let (head, body) = bytes[start..].split_at_mut(8);
        let length = u32::try_from(body.len()).map_err(|_| io::Error::other("a save or an input is over 4 GiB"))?;
        head[..4].copy_from_slice(&length.to_le_bytes());
        head[4..].copy_from_slice(&crc(0, &length.to_le_bytes()).to_le_bytes());
        self.crc = crc(self.crc, body);
        bytes.extend(self.crc.to_le_bytes());
        self.sink.write_all(&bytes)?;
        // The room for a frame is kept, but not that for the save.
        bytes.clear();
        bytes.shrink_to(4096);
        self.bytes = bytes;
        Ok(())
    }
}

pub(super) struct RecordedFrame {
    pub(super) input: FrameInput,
    pub(super) has_failed: bool,
    pub(super) checksum: Option<u64>,
}

/// A file, as far as it is whole.
pub(super) struct Contents {
    pub(super) inputs: Vec<String>,
    pub(super) save: Vec<u8>,
    pub(super) checksum: u64,
    pub(super) frames: Vec<RecordedFrame>,
    pub(super) last_input: Option<(FrameInput, u64)>,
    pub(super) is_cut: bool,
}

impl Contents {
    fn is_valid(&self, input: &FrameInput) -> bool {
        self.last_input.is_none()
            && input.clock.is_none_or(Clock::is_valid)
            && input.inputs.iter().all(|(index, _)| index.0 < self.inputs.len())
            && all_differ(input.inputs.iter().map(|(index, _)| index.0))
    }
}

pub(super) fn invalid(fault: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidRecording, format!("cannot read the recording: {fault}"))
}

struct Reader<'a> {
    file: &'a [u8],
    at: usize,
    crc: u32,
}

impl<'a> Reader<'a> {
    /// Gives `None` at a cut, and the fault of a record that is damaged.
    fn next(&mut self) -> Result<Option<Record<'a>>, &'static str> {
        let rest = &self.file[self.at..];
        let (&[length, check, ..], _) = rest.as_chunks::<4>() else { return Ok(None) };
        // After a loss of power, a file may end in zeros that were never written.
        let is_unwritten = |bytes: &[u8]| !bytes.is_empty() && bytes.iter().all(|&byte| byte == 0);
        if crc(0, &length) != u32::from_le_bytes(check) {
            return if is_unwritten(&rest[7..]) {
                Ok(None)
            } else {
                Err("a record's length does not match its checksum")
            };
        }
        let Some((body, after)) = rest[8..].split_at_checked(u32::from_le_bytes(length) as usize) else {
            return Ok(None);
        };
        let Some(&check) = after.first_chunk() else { return Ok(None) };
        self.crc = crc(self.crc, body);
        if self.crc != u32::from_le_bytes(check) {
            return if is_unwritten(&after[3..]) && after.len() > 4 {
                Ok(None)
            } else {
                Err("a record does not match its checksum")
            };
        }
        let record = postcard::from_bytes(body).map_err(|_| "a record is malformed")?;
        self.at += 12 + body.len();
        Ok(Some(record))
    }
}

fn check_head(file: &[u8]) -> Result {
    if !MAGIC.starts_with(&file[..file.len().min(MAGIC.len())]) {
        return Err(invalid("it is another kind of file; a recording comes from a `Recorder`"));
    }
    match file.get(MAGIC.len()..).and_then(<[u8]>::first_chunk).map(|&version| u32::from_le_bytes(version)) {
        None => Err(invalid(format_args!("it is cut at byte {}, inside its header", file.len()))),
        Some(0) => Err(invalid(format_args!("it is damaged at byte {}: there is no format version 0", MAGIC.len()))),
        Some(VERSION) => Ok(()),
        Some(version) => Err(Error::new(
            ErrorKind::NewerSave,
            format!(
                "cannot read the recording: it has format version {version}, and this program reads up to {VERSION}; use a newer one"
            ),
        )),
    }
}

/// An input that came again and again would get past the limit on the events of one frame.
fn all_differ<T: Ord>(inputs: impl IntoIterator<Item = T>) -> bool {
    let mut seen = BTreeSet::new();
    inputs.into_iter().all(|input| seen.insert(input))
}

pub(super) fn read(file: &[u8]) -> Result<Contents> {
    check_head(file)?;
    let mut reader = Reader { file, at: HEAD, crc: 0 };
    let mut contents = match reader.next() {
        Ok(Some(Record::Start { inputs, .. })) if !all_differ(&inputs) => {
            return Err(invalid(format_args!("it is damaged from byte {HEAD} on: it names an input twice")));
        }
        Ok(Some(Record::Start { inputs, save, checksum })) => {
            Contents { inputs, save: save.to_vec(), checksum, frames: Vec::new(), last_input: None, is_cut: true }
        }
        Ok(None) => return Err(invalid(format_args!("it is cut at byte {}, inside its first save", file.len()))),
        other => {
            let fault = other.err().unwrap_or("another record is in its place");
            return Err(invalid(format_args!("its first save, from byte {HEAD} on, is damaged: {fault}")));
        }
    };
    while reader.at < file.len() {
        let (at, count) = (reader.at, contents.frames.len());
        let damaged = |fault| {
            invalid(format_args!(
                "it is damaged at byte {at}, after {count} frames: {fault}; cut it there to play those"
            ))
        };
        let Some(record) =
            (if contents.is_cut { reader.next() } else { Err("more follows its end") }).map_err(damaged)?
        else {
            break;
        };
        match record {
            Record::Frame(input) if contents.is_valid(&input) => {
                contents.frames.push(RecordedFrame { input, has_failed: false, checksum: None });
            }
            Record::LastInput(input, checksum) if contents.is_valid(&input) => {
                contents.last_input = Some((input, checksum));
            }
            Record::Failed if let Some(frame) = contents.frames.last_mut() => frame.has_failed = true,
            Record::Checksum(checksum) if let Some(frame) = contents.frames.last_mut() => {
                frame.checksum = Some(checksum)
            }
            Record::End => contents.is_cut = false,
            _ => return Err(damaged("a record holds what no recorder writes")),
        }
    }
    Ok(contents)
}
